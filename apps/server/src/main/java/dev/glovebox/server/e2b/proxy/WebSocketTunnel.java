package dev.glovebox.server.e2b.proxy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glovebox.api.Duplex;
import dev.glovebox.api.GloveboxException;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpResponse;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.util.Blocker;
import org.eclipse.jetty.util.BufferUtil;

/** Takes a caller's connection from the web server once a guest has agreed to a WebSocket, and passes bytes both ways. */
final class WebSocketTunnel {
    private WebSocketTunnel() {}

    /** Always ends by throwing, since the connection cannot be used for HTTP again. */
    static void run(EndPoint caller, HttpResponse head, InputStream fromGuest, Duplex guest) throws IOException {
        var text = new StringBuilder("HTTP/1.1 101 Switching Protocols\r\n");
        for (Header header : head.getHeaders()) {
            text.append(header.getName()).append(": ").append(header.getValue()).append("\r\n");
        }
        caller.setIdleTimeout(0);
        write(caller, ByteBuffer.wrap(text.append("\r\n").toString().getBytes(ISO_8859_1)));
        Thread.startVirtualThread(() -> carryIn(caller, guest));
        byte[] chunk = new byte[16 * 1024];
        try (caller) {
            for (int count; (count = fromGuest.read(chunk)) >= 0; ) {
                write(caller, ByteBuffer.wrap(chunk, 0, count));
            }
        }
        throw new EOFException("The WebSocket has ended.");
    }

    private static void write(EndPoint caller, ByteBuffer bytes) throws IOException {
        try (Blocker.Callback written = Blocker.callback()) {
            caller.write(written, bytes);
            written.block();
        }
    }

    private static void carryIn(EndPoint caller, Duplex guest) {
        ByteBuffer buffer = BufferUtil.allocate(16 * 1024);
        try (guest) {
            for (int count; (count = caller.fill(buffer)) >= 0; BufferUtil.clear(buffer)) {
                if (count > 0) {
                    BufferUtil.writeTo(buffer, guest.output());
                    guest.output().flush();
                } else {
                    try (Blocker.Callback readable = Blocker.callback()) {
                        caller.fillInterested(readable);
                        readable.block();
                    }
                }
            }
        } catch (IOException | GloveboxException _) {
            // One side has gone, and closing the guest's end wakes the other direction.
        }
    }
}
