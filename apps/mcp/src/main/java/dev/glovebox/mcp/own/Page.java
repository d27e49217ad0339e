package dev.glovebox.mcp.own;

import static java.nio.charset.StandardCharsets.UTF_8;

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

    /** The page at the start of some bytes, which lie at an offset in the whole text. */
    static Page of(byte[] bytes, long offset, int size) {
        if (bytes.length <= size) {
            return new Page(new String(bytes, UTF_8), offset + bytes.length, false);
        }
        int end = size;
        while (end > Math.max(1, size - 3) && (bytes[end] & 0xc0) == 0x80) {
            end--;
        }
        return new Page(new String(bytes, 0, end, UTF_8), offset + end, true);
    }
}
