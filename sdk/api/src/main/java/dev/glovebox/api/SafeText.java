package dev.glovebox.api;

/** Makes untrusted text safe to show: escape codes, direction marks and invisible characters become visible. */
public final class SafeText {
    private SafeText() {}

    /** The text on one line. A backslash that could be taken for the start of an escape is doubled. */
    public static String line(String text) {
        return escape(text, false);
    }

    /** The text with its line feeds, tabs and backslashes kept. It suits JSON, and text that is escaped already. */
    public static String block(String text) {
        return escape(text, true);
    }

    private static String escape(String text, boolean keepLayout) {
        StringBuilder shown = new StringBuilder(text.length());
        int previous = 0;
        for (int c : text.codePoints().toArray()) {
            if (!keepLayout && previous == '\\' && ("\\nrtu".indexOf(c) >= 0 || !isVisible(c))) {
                shown.append('\\');
            }
            if (isVisible(c) || stylesEmoji(previous, c) || (keepLayout && (c == '\n' || c == '\t'))) {
                shown.appendCodePoint(c);
            } else {
                shown.append(
                        switch (c) {
                            case '\n' -> "\\n";
                            case '\r' -> "\\r";
                            case '\t' -> "\\t";
                            default -> "\\u{%x}".formatted(c);
                        });
            }
            previous = c;
        }
        return shown.toString();
    }

    /** The emoji variation selector is visible after a symbol, and invisible anywhere else. */
    private static boolean stylesEmoji(int previous, int c) {
        return c == 0xfe0f && Character.getType(previous) == Character.OTHER_SYMBOL;
    }

    private static boolean isVisible(int c) {
        return switch (Character.getType(c)) {
            case Character.CONTROL,
                    Character.FORMAT,
                    Character.LINE_SEPARATOR,
                    Character.PARAGRAPH_SEPARATOR,
                    Character.SURROGATE,
                    Character.PRIVATE_USE,
                    Character.UNASSIGNED -> false;
            default -> !isBlankGlyph(c);
        };
    }

    /** Letters and marks that draw nothing: Hangul fillers, silent Khmer vowels, the grapheme joiner and variation selectors. */
    private static boolean isBlankGlyph(int c) {
        return c == 0x34f
                || c == 0x115f
                || c == 0x1160
                || c == 0x17b4
                || c == 0x17b5
                || (c >= 0x180b && c <= 0x180f)
                || c == 0x3164
                || c == 0xffa0
                || (c >= 0xfe00 && c <= 0xfe0f)
                || (c >= 0xe0100 && c <= 0xe01ef);
    }
}
