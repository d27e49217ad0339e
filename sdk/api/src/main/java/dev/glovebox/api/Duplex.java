package dev.glovebox.api;

import java.io.Closeable;
import java.io.InputStream;
import java.io.OutputStream;

/** Bytes in both directions: a machine's link, or one connection inside it. */
public interface Duplex extends Closeable {
    InputStream input();

    /** Closing it ends this direction alone, where the transport can. */
    OutputStream output();

    /** Ends both directions, and wakes threads that wait on either. */
    @Override
    void close();
}
