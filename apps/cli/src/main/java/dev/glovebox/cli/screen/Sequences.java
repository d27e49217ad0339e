package dev.glovebox.cli.screen;

import java.util.function.Consumer;

/** Cuts a terminal's output or input into text and escape sequences, wherever its chunks end. */
final class Sequences {
    static final char ESC = '\033';
    static final String CSI = "\033[";

    private static final int LONGEST = 4096;

    private final boolean input;
    private final Consumer<String> text;
    private final Consumer<String> whole;
    private final Consumer<String> broken;
    private final StringBuilder begun = new StringBuilder();
    private boolean overlong;

    /** {@code broken} gets a sequence that was cut short, and an overlong one in pieces. */
    Sequences(boolean input, Consumer<String> text, Consumer<String> whole, Consumer<String> broken) {
        this.input = input;
        this.text = text;
        this.whole = whole;
        this.broken = broken;
    }

    void feed(String chunk) {
        for (int at = 0; at < chunk.length(); ) {
            if (begun.isEmpty() && chunk.charAt(at) != ESC) {
                int next = chunk.indexOf(ESC, at);
                int end = next < 0 ? chunk.length() : next;
                text.accept(chunk.substring(at, end));
                at = end;
            } else if (take(chunk.charAt(at))) {
                at++;
            }
        }
    }

    /** The sequence that is not yet whole. */
    String begun() {
        return begun.toString();
    }

    /** Stops waiting for the rest of a sequence. */
    void giveUp() {
        end(false);
    }

    /** False if the character ends a sequence that it is no part of. */
    private boolean take(char c) {
        int length = begun.length();
        boolean string = length >= 2 && "]PX^_".indexOf(begun.charAt(1)) >= 0;
        if (string && begun.charAt(length - 1) == ESC && c != '\\') {
            begun.setLength(length - 1);
            end(false);
            begun.append(ESC);
            return false;
        }
        if (length > 0 && (string ? c < ' ' && c != ESC && c != '\007' : c < ' ' || (c > '~' && !isMouse()))) {
            end(false);
            return false;
        }
        if (length >= LONGEST && begun.charAt(length - 1) != ESC) {
            broken.accept(begun.substring(overlong ? 2 : 0));
            begun.setLength(2);
            overlong = true;
        }
        begun.append(c);
        if (string ? c == '\007' || begun.charAt(begun.length() - 2) == ESC : length > 0 && isFinal(c, length)) {
            end(true);
        }
        return true;
    }

    private boolean isFinal(char c, int index) {
        if (index == 1) {
            return "[]PX^_".indexOf(c) < 0 && (input ? c != 'O' : c >= '0');
        } else if (isMouse()) {
            return index == 5;
        }
        return begun.charAt(1) == '[' ? c >= '@' : c >= '0';
    }

    /** The oldest form of a mouse report has three bytes of any value after its final letter. */
    private boolean isMouse() {
        return input && !overlong && begun.length() >= 3 && begun.charAt(1) == '[' && begun.charAt(2) == 'M';
    }

    private void end(boolean complete) {
        String sequence = begun.substring(overlong ? 2 : 0);
        Consumer<String> taker = complete && !overlong ? whole : broken;
        begun.setLength(0);
        overlong = false;
        taker.accept(sequence);
    }
}
