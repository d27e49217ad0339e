package dev.glovebox.runtime.internal.diff;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import java.util.BitSet;
import java.util.Map;

/**
 * Git's wildcards, on raw text. It never backtracks, so a match takes at most the pattern's length times the text's.
 * JGit turns such patterns into regular expressions, which a guest could make run for years.
 *
 * @param slashesCount whether only {@code **} matches a slash, as in an ignore file
 */
record Wildcards(boolean slashesCount, boolean foldsCase, Effort effort) {
    /** Each class as the first and last characters of its ranges. */
    private static final Map<String, String> CLASSES = Map.ofEntries(
            Map.entry("alnum", "09AZaz"),
            Map.entry("alpha", "AZaz"),
            Map.entry("blank", "\t\t  "),
            Map.entry("cntrl", "\0\037\177\177"),
            Map.entry("digit", "09"),
            Map.entry("graph", "!~"),
            Map.entry("lower", "az"),
            Map.entry("print", " ~"),
            Map.entry("punct", "!/:@[`{~"),
            Map.entry("space", "\t\n\r\r  "),
            Map.entry("upper", "AZ"),
            Map.entry("xdigit", "09AFaf"));

    private static final CharMatcher SPECIAL = CharMatcher.anyOf("*?[]\\/").precomputed();
    private static final int STEPS_TO_START = 16;

    /** Neither the pattern nor the text may be empty. */
    boolean matches(String pattern, String text) {
        effort.spend(2);
        if (differ(pattern.charAt(0), text.charAt(0))
                || differ(pattern.charAt(pattern.length() - 1), text.charAt(text.length() - 1))) {
            return false;
        }
        // Whether the pattern so far matches the text's first i characters.
        boolean[] reached = new boolean[text.length() + 1];
        reached[0] = true;
        var allowed = new BitSet(256);
        for (int at = 0; at < pattern.length(); ) {
            int from = at;
            if (pattern.charAt(at) == '*') {
                at = stars(pattern, at, text, reached);
            } else {
                allowed.clear();
                at = single(pattern, at, allowed);
                at = at >= 0 && advance(allowed, text, reached) ? at : -1;
            }
            effort.spend(STEPS_TO_START + reached.length + Math.max(0, at - from));
            if (at < 0) {
                return false;
            }
        }
        return reached[text.length()];
    }

    private static boolean differ(char ofPattern, char ofText) {
        return Ascii.toLowerCase(ofPattern) != Ascii.toLowerCase(ofText) && !SPECIAL.matches(ofPattern);
    }

    private static boolean advance(BitSet allowed, String text, boolean[] reached) {
        boolean any = false;
        for (int i = text.length(); i > 0; i--) {
            reached[i] = reached[i - 1] && allowed.get(text.charAt(i - 1));
            any |= reached[i];
        }
        reached[0] = false;
        return any;
    }

    private int stars(String pattern, int start, String text, boolean[] reached) {
        int end = start;
        while (end < pattern.length() && pattern.charAt(end) == '*') {
            end++;
        }
        boolean wholeName = slashesCount && end - start > 1 && (start == 0 || pattern.charAt(start - 1) == '/');
        if (wholeName && pattern.startsWith("/", end)) {
            boolean begun = reached[0];
            for (int i = 1; i < reached.length; i++) {
                reached[i] |= begun && text.charAt(i - 1) == '/';
                begun |= reached[i];
            }
            return end + 1;
        }
        boolean anything = !slashesCount || (wholeName && (end == pattern.length() || pattern.startsWith("\\/", end)));
        for (int i = 1; i < reached.length; i++) {
            reached[i] |= reached[i - 1] && (anything || text.charAt(i - 1) != '/');
        }
        return end;
    }

    /** Reads the part of a pattern that matches one character. Returns its end, or -1 if it is malformed. */
    private int single(String pattern, int start, BitSet allowed) {
        char first = pattern.charAt(start);
        if (first != '?' && first != '[') {
            int at = first == '\\' ? start + 1 : start;
            if (at == pattern.length()) {
                return -1;
            }
            allow(allowed, pattern.charAt(at), pattern.charAt(at));
            return at + 1;
        }
        boolean negated = first == '?' || pattern.startsWith("[!", start) || pattern.startsWith("[^", start);
        int end = first == '?' ? start + 1 : bracket(pattern, start + (negated ? 2 : 1), allowed);
        if (negated) {
            allowed.flip(0, 256);
        }
        if (slashesCount) {
            allowed.clear('/');
        }
        return end;
    }

    private int bracket(String pattern, int start, BitSet allowed) {
        int previous = -1;
        for (int at = start; at < pattern.length(); at++) {
            effort.spend(STEPS_TO_START);
            char c = pattern.charAt(at);
            if (c == ']' && at > start) {
                return at + 1;
            }
            if (pattern.startsWith("[:", at)) {
                int close = pattern.indexOf(']', at);
                effort.spend((close < 0 ? pattern.length() : close) - at);
                if (close > at + 2 && pattern.charAt(close - 1) == ':') {
                    String ranges = CLASSES.get(pattern.substring(at + 2, close - 1));
                    if (ranges == null) {
                        return -1;
                    }
                    for (int i = 0; i < ranges.length(); i += 2) {
                        allow(allowed, ranges.charAt(i), ranges.charAt(i + 1));
                    }
                    previous = -1;
                    at = close;
                    continue;
                }
            }
            boolean range = c == '-' && previous >= 0 && !pattern.startsWith("]", at + 1);
            at += range ? 1 : 0;
            at += pattern.startsWith("\\", at) ? 1 : 0;
            if (at >= pattern.length()) {
                return -1;
            }
            char last = pattern.charAt(at);
            allow(allowed, range ? (char) previous : last, last);
            previous = range ? -1 : last;
        }
        return -1;
    }

    private void allow(BitSet allowed, char first, char last) {
        effort.spend(Math.max(0, last - first));
        for (char c = first; c <= last; c++) {
            allowed.set(c);
            if (foldsCase) {
                allowed.set(Ascii.toLowerCase(c));
                allowed.set(Ascii.toUpperCase(c));
            }
        }
    }
}
