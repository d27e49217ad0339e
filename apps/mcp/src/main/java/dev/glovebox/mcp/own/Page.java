package dev.glovebox.mcp.own;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.ByteStreams;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import java.io.IOException;
import java.io.InputStream;

/**
 * A piece of a long text, short enough for a model's context. It ends between characters.
 *
 * @param next the offset in bytes at which the rest starts
 */
record Page(String text, long next, boolean more) {
    static final int SIZE = 24_000;

    String cutNotice() {
        return "[Cut. Read on with offset %d.]".formatted(next);
    }

    /** Reads the page that starts at an offset, and closes the stream. */
    static Page read(InputStream source, long offset, int size) {
        byte[] bytes = slice(source, offset, size + 1);
        if (bytes.length <= size) {
            return new Page(new String(bytes, UTF_8), offset + bytes.length, false);
        }
        int end = size;
        while (end > Math.max(1, size - 3) && (bytes[end] & 0xc0) == 0x80) {
            end--;
        }
        return new Page(new String(bytes, 0, end, UTF_8), offset + end, true);
    }

    /** Reads bytes from an offset, and closes the stream. */
    static byte[] slice(InputStream source, long offset, int size) {
        try (source) {
            ByteStreams.exhaust(ByteStreams.limit(source, offset));
            return source.readNBytes(size);
        } catch (IOException e) {
            throw new GloveboxException(ErrorCode.GUEST_FAILED, "The read failed: " + e.getMessage(), e);
        }
    }
}
