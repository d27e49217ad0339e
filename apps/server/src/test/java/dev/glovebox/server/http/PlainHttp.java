package dev.glovebox.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.client.wire.Json;
import dev.glovebox.client.wire.Wire;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One request, written by hand, so that a test may send any header. */
public record PlainHttp(int status, String head, String body) {
    public static PlainHttp send(int port, String line, String body, String... headers) throws IOException {
        try (Socket socket = open(port, line, body, headers)) {
            if (List.of(headers).contains("Content-Length")) {
                socket.shutdownOutput(); // The promised body never comes.
            }
            String answer = new String(socket.getInputStream().readAllBytes(), UTF_8);
            int gap = answer.indexOf("\r\n\r\n");
            return new PlainHttp(
                    Integer.parseInt(answer.substring(9, 12)), answer.substring(0, gap), answer.substring(gap + 4));
        }
    }

    static Socket open(int port, String line, String body, String... headers) throws IOException {
        Map<String, String> all = new LinkedHashMap<>();
        all.put("Host", "127.0.0.1:" + port);
        all.put("Connection", "close");
        all.put("Content-Length", Integer.toString(body.getBytes(UTF_8).length));
        for (int i = 0; i < headers.length; i += 2) {
            all.put(headers[i], headers[i + 1]);
        }
        var request = new StringBuilder(line + " HTTP/1.1\r\n");
        all.forEach((name, value) -> request.append(name + ": " + value + "\r\n"));
        var socket = new Socket(InetAddress.getLoopbackAddress(), port);
        socket.setSoTimeout(60_000);
        socket.getOutputStream().write((request + "\r\n" + body).getBytes(UTF_8));
        return socket;
    }

    public Wire.Failure failure() {
        return Json.readStrictly(body.getBytes(UTF_8), Wire.Failure.class);
    }
}
