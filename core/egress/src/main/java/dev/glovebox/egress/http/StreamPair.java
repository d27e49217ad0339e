package dev.glovebox.egress.http;

import dev.glovebox.api.Duplex;
import java.io.Closeable;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A duplex made of an input stream, an output stream, and what closes both. */
public record StreamPair(InputStream input, OutputStream output, Closeable both) implements Duplex {
    private static final Logger LOG = LoggerFactory.getLogger(StreamPair.class);

    public static StreamPair of(Socket socket) throws IOException {
        OutputStream halfClosing = new FilterOutputStream(socket.getOutputStream()) {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                out.write(bytes, offset, length);
            }

            @Override
            public void close() throws IOException {
                socket.shutdownOutput();
            }
        };
        return new StreamPair(socket.getInputStream(), halfClosing, socket);
    }

    @Override
    public void close() {
        try {
            both.close();
        } catch (IOException e) {
            LOG.debug("A connection did not close cleanly", e);
        }
    }
}
