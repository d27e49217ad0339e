package dev.glovebox.server.e2b.protocol;

import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.server.http.BodyLimit;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** Reads and copies what E2B's clients send and receive. */
public final class E2bBodies {
    /** The limit for one JSON message. Files are streamed separately, at any size. */
    public static final BodyLimit LIMIT =
            new BodyLimit(16 * 1024 * 1024, "The message is larger than %s. Send it in parts, or as a file.");

    private E2bBodies() {}

    public static @Nullable Long number(String name, @Nullable String text) {
        try {
            return text == null ? null : Long.valueOf(text);
        } catch (NumberFormatException e) {
            throw Errors.invalid("'%s' must be a whole number, not '%s'.", name, SafeText.line(text));
        }
    }

    /** Copies in larger chunks than {@code transferTo} does, since each chunk becomes a write to a socket. */
    public static void copy(InputStream in, OutputStream out) throws IOException {
        byte[] chunk = new byte[64 * 1024];
        for (int count; (count = in.read(chunk)) >= 0; ) {
            out.write(chunk, 0, count);
            out.flush();
        }
    }
}
