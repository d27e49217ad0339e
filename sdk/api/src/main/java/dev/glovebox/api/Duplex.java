package dev.glovebox.api;

import java.io.Closeable;
import java.io.InputStream;
import java.io.OutputStream;

/** A two-way byte stream: the link to a machine, or one connection inside that link. */
public interface Duplex extends Closeable {
    InputStream input();

    /** Closing this stream ends only the outgoing direction, where the transport allows that. */
    OutputStream output();

    /** Ends both directions, and wakes threads that wait on either. */
    @Override
    void close();
}
