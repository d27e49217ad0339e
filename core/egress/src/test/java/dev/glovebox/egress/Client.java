package dev.glovebox.egress;

import dev.glovebox.egress.http.HttpReader;
import dev.glovebox.egress.http.HttpWriter;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponse;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A program in a guest. Its text has a character for each byte. */
public final class Client implements AutoCloseable {
    public record Answer(int status, HttpHeaders headers, String body) {}

    public final Socket socket;
    public final HttpReader reader;
    private final String host;

    public Client(Socket socket, String host) throws IOException {
        this.socket = socket;
        this.host = host;
        reader = new HttpReader(socket.getInputStream());
    }

    public static String text(byte[] bytes) {
        return new String(bytes, StandardCharsets.ISO_8859_1);
    }

    public void write(String text) throws IOException {
        HttpWriter.send(socket.getOutputStream(), HttpWriter.ascii(text));
    }

    public void send(String line, String body, String... headers) throws IOException {
        write(line + " HTTP/1.1\r\nHost: " + host + "\r\n"
                + Stream.of(headers).map(header -> header + "\r\n").collect(Collectors.joining())
                + (body.isEmpty() ? "" : "Content-Length: " + body.length() + "\r\n") + "\r\n" + body);
    }

    public Answer get(String path, String... headers) throws IOException {
        send("GET " + path, "", headers);
        return answer();
    }

    public Answer post(String path, String body, String... headers) throws IOException {
        send("POST " + path, body, headers);
        return answer();
    }

    public HttpResponse head() throws IOException {
        return reader.response(false).orElseThrow(() -> new IOException("closed with no reply"));
    }

    public Answer answer() throws IOException {
        HttpResponse head = head();
        return new Answer(
                head.status().code(), head.headers(), text(reader.body().readAllBytes()));
    }

    public String rest() throws IOException {
        return text(reader.rest().readAllBytes());
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
