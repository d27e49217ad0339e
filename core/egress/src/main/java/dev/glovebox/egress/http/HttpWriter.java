package dev.glovebox.egress.http;

import dev.glovebox.api.support.BlockOutput;
import io.netty.handler.codec.http.HttpHeaders;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Writes HTTP/1.1 messages afresh, so that no framing of a peer's is ever passed on. Every write is sent at once. */
public final class HttpWriter {
    private static final List<String> HOP_BY_HOP = List.of(
            "Connection",
            "Keep-Alive",
            "Proxy-Authenticate",
            "Proxy-Authorization",
            "Proxy-Connection",
            "TE",
            "Trailer",
            "Transfer-Encoding",
            "Upgrade",
            "HTTP2-Settings");

    private HttpWriter() {}

    /** A copy of the headers without those that concern one connection alone. */
    public static HttpHeaders endToEnd(HttpHeaders headers) {
        HttpHeaders kept = headers.copy();
        for (String listed : headers.getAll("Connection")) {
            Arrays.stream(listed.split(",", -1)).map(String::strip).forEach(kept::remove);
        }
        HOP_BY_HOP.forEach(kept::remove);
        return kept;
    }

    public static byte[] head(String firstLine, HttpHeaders headers) {
        StringBuilder text = new StringBuilder(512).append(firstLine).append("\r\n");
        for (Map.Entry<String, String> header : headers) {
            text.append(header.getKey()).append(": ").append(header.getValue()).append("\r\n");
        }
        return ascii(text.append("\r\n").toString());
    }

    public static void send(OutputStream out, byte[] bytes) throws IOException {
        out.write(bytes);
        out.flush();
    }

    /** A stream for a body. Closing it marks the body as whole, so leave it open after a failure. */
    public static OutputStream body(OutputStream out, boolean chunked) {
        return new BlockOutput() {

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                if (!chunked) {
                    out.write(bytes, offset, length);
                } else if (length > 0) {
                    var chunk = new ByteArrayOutputStream(length + 16);
                    chunk.writeBytes(ascii(Integer.toHexString(length) + "\r\n"));
                    chunk.write(bytes, offset, length);
                    chunk.writeBytes(ascii("\r\n"));
                    chunk.writeTo(out);
                }
                out.flush();
            }

            @Override
            public void close() throws IOException {
                if (chunked) {
                    send(out, ascii("0\r\n\r\n"));
                }
            }
        };
    }

    public static byte[] ascii(String text) {
        return text.getBytes(StandardCharsets.ISO_8859_1);
    }
}
