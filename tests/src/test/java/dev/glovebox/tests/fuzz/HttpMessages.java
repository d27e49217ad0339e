package dev.glovebox.tests.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glovebox.api.support.Errors;
import dev.glovebox.egress.http.HttpReader;
import dev.glovebox.egress.http.HttpWriter;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpRequest;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Feeds the proxy's reader of HTTP. How the bytes are split must not change the messages, and no field may end a line. */
final class HttpMessages {
    private HttpMessages() {}

    static void requests(byte[] input) throws IOException {
        check(input, true);
    }

    static void responses(byte[] input) throws IOException {
        check(input, false);
    }

    private static void check(byte[] input, boolean requests) throws IOException {
        List<String> whole = new ArrayList<>();
        List<String> split = new ArrayList<>();
        boolean accepted = read(input, Integer.MAX_VALUE, requests, whole);
        if (accepted != read(input, 1 + input.length % 3, requests, split) || !whole.equals(split)) {
            throw new AssertionError("Read at once it is %s, and in pieces %s".formatted(whole, split));
        } else if (!accepted) {
            throw Errors.invalid("It is not HTTP.");
        }
    }

    private static boolean read(byte[] input, int piece, boolean requests, List<String> messages) throws IOException {
        var reader = new HttpReader(new ByteArrayInputStream(input) {
            @Override
            public synchronized int read(byte[] bytes, int offset, int length) {
                return super.read(bytes, offset, Math.min(length, piece));
            }
        });
        try {
            while (true) {
                Optional<? extends HttpMessage> next = requests ? reader.request() : reader.response(false);
                if (next.isEmpty()) {
                    return true;
                }
                messages.add(head(next.get()) + new String(reader.body().readAllBytes(), ISO_8859_1));
            }
        } catch (ProtocolException | EOFException _) {
            return false;
        }
    }

    private static String head(HttpMessage message) {
        String first = message instanceof HttpRequest request ? request.method() + " " + request.uri() : "";
        String head = new String(HttpWriter.head(first, message.headers()), ISO_8859_1);
        if (head.lines().count() != message.headers().size() + 2) {
            throw new AssertionError("A field holds the end of a line: " + head);
        }
        return head;
    }
}
