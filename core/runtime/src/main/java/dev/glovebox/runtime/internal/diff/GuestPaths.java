package dev.glovebox.runtime.internal.diff;

import java.nio.charset.StandardCharsets;

/** A guest's file names are bytes, and need not be UTF-8. In this package a name is raw: it has one char for each byte. */
final class GuestPaths {
    private GuestPaths() {}

    static String raw(String text) {
        return raw(text.getBytes(StandardCharsets.UTF_8));
    }

    static String raw(byte[] bytes) {
        return new String(bytes, StandardCharsets.ISO_8859_1);
    }

    static byte[] bytes(String raw) {
        return raw.getBytes(StandardCharsets.ISO_8859_1);
    }

    /** The name as text, in which a byte that is not UTF-8 shows as U+FFFD. */
    static String text(String raw) {
        return new String(bytes(raw), StandardCharsets.UTF_8);
    }

    /** The name as git writes it, in ASCII. */
    static String quoted(String raw) {
        if (raw.chars().allMatch(c -> c > ' ' && c < 0x7f && c != '"' && c != '\\')) {
            return raw;
        }
        var quoted = new StringBuilder("\"");
        for (int i = 0; i < raw.length(); i++) {
            char c = raw.charAt(i);
            boolean plain = c >= ' ' && c < 0x7f && c != '"' && c != '\\';
            quoted.append(plain ? String.valueOf(c) : "\\%03o".formatted((int) c));
        }
        return quoted.append('"').toString();
    }
}
