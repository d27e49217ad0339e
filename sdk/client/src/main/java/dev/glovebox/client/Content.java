package dev.glovebox.client;

import java.io.IOException;
import java.io.OutputStream;

/** Bytes that are produced while they are sent. If producing them fails, the receiver sees a broken stream. */
@FunctionalInterface
public interface Content {
    void writeTo(OutputStream out) throws IOException;
}
