package dev.glovebox.client;

import java.io.IOException;
import java.io.OutputStream;

/** Bytes that are made while they are sent. If making them fails, the receiver sees a cut stream and not a whole one. */
@FunctionalInterface
public interface Content {
    void writeTo(OutputStream out) throws IOException;
}
