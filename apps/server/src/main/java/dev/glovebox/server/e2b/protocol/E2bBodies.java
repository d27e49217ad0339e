package dev.glovebox.server.e2b.protocol;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** Reads what callers send. */
public final class E2bBodies {
    /** The most that one JSON message may have. Files travel apart from it, at any size. */
    static final int LARGEST = 16 * 1024 * 1024;

    private E2bBodies() {}

    /** The bytes of a JSON body. None at all read as an empty object. */
    public static byte[] json(InputStream body) throws IOException {
        byte[] json = body.readNBytes(LARGEST + 1);
        requireSize(json.length);
        return json.length == 0 ? new byte[] {'{', '}'} : json;
    }

    public static void requireSize(long size) {
        if (size > LARGEST) {
            throw new GloveboxException(
                    ErrorCode.TOO_LARGE,
                    "The message is larger than %s. Send it in parts, or as a file.".formatted(Sizes.format(LARGEST)));
        }
    }

    public static @Nullable Long number(String name, @Nullable String text) {
        try {
            return text == null ? null : Long.valueOf(text);
        } catch (NumberFormatException e) {
            throw E2bError.invalid("'%s' must be a whole number, not '%s'.", name, SafeText.line(text));
        }
    }

    /** In larger pieces than {@code transferTo} takes, since each becomes a write to a socket. */
    public static void copy(InputStream in, OutputStream out) throws IOException {
        byte[] chunk = new byte[64 * 1024];
        for (int count; (count = in.read(chunk)) >= 0; ) {
            out.write(chunk, 0, count);
            out.flush();
        }
    }
}
