package dev.glovebox.egress;

import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponse;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A program in a guest. Its text has a character for each byte. */
final class Client implements AutoCloseable {
    record Answer(int status, HttpHeaders headers, String body) {}

    final Socket socket;
    final HttpReader reader;
    private final String host;

    Client(Socket socket, String host) throws IOException {
        this.socket = socket;
        this.host = host;
        reader = new HttpReader(socket.getInputStream());
    }

    static String text(byte[] bytes) {
        return new String(bytes, StandardCharsets.ISO_8859_1);
    }

    void write(String text) throws IOException {
        HttpWriter.send(socket.getOutputStream(), HttpWriter.ascii(text));
    }

    void send(String line, String body, String... headers) throws IOException {
        write(line + " HTTP/1.1\r\nHost: " + host + "\r\n"
                + Stream.of(headers).map(header -> header + "\r\n").collect(Collectors.joining())
                + (body.isEmpty() ? "" : "Content-Length: " + body.length() + "\r\n") + "\r\n" + body);
    }

    Answer get(String path, String... headers) throws IOException {
        send("GET " + path, "", headers);
        return answer();
    }

    Answer post(String path, String body, String... headers) throws IOException {
        send("POST " + path, body, headers);
        return answer();
    }

    HttpResponse head() throws IOException {
        return reader.response(false).orElseThrow(() -> new IOException("closed with no reply"));
    }

    Answer answer() throws IOException {
        HttpResponse head = head();
        return new Answer(
                head.status().code(), head.headers(), text(reader.body().readAllBytes()));
    }

    String rest() throws IOException {
        return text(reader.rest().readAllBytes());
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
