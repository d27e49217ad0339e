package dev.glovebox.tests.harness;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.util.LinkedHashMap;
import java.util.Map;

/** A request on a socket of its own, for a caller that stops in mid-body or does not read. */
public final class RawCall implements AutoCloseable {
    private final Socket socket = new Socket();

    /** Sends the head. The body is as long as promised, unless the caller sends less. */
    RawCall(int port, String line, Map<String, String> headers, long promised) throws IOException {
        Map<String, String> all = new LinkedHashMap<>();
        all.put("Host", "127.0.0.1:" + port);
        all.put("Connection", "close");
        all.put("Content-Length", Long.toString(promised));
        all.putAll(headers);
        var head = new StringBuilder(line + " HTTP/1.1\r\n");
        all.forEach((name, value) -> head.append(name + ": " + value + "\r\n"));
        try {
            socket.setReceiveBufferSize(16 * 1024);
            socket.setSoTimeout((int) TestDaemon.PATIENCE.toMillis());
            socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
            socket.getOutputStream().write((head + "\r\n").getBytes(ISO_8859_1));
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    public OutputStream body() throws IOException {
        return socket.getOutputStream();
    }

    public boolean isAnswered() throws IOException {
        return socket.getInputStream().available() > 0;
    }

    /** Waits for the answer's first line, and reads no more than its status. */
    public int status() throws IOException {
        byte[] start = socket.getInputStream().readNBytes("HTTP/1.1 200".length());
        if (start.length < 12) {
            throw new SocketException("The connection ended with no answer.");
        }
        return Integer.parseInt(new String(start, 9, 3, ISO_8859_1));
    }

    /** Reads until the daemon ends the connection, in either way, and gives what came. */
    public String rest() throws IOException {
        var text = new StringBuilder();
        InputStream in = socket.getInputStream();
        byte[] chunk = new byte[16 * 1024];
        try {
            for (int count; (count = in.read(chunk)) >= 0; ) {
                text.append(new String(chunk, 0, count, ISO_8859_1));
            }
        } catch (SocketException _) {
            // It was reset.
        }
        return text.toString();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
