package dev.glovebox.policy;

import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** Wildcard matching with no deep backtracking: its time is at most the product of the two lengths. */
final class Glob {
    /** Compares the pattern's item at one index with the subject's at another. */
    interface Items {
        boolean match(int patternIndex, int subjectIndex);
    }

    private Glob() {}

    /** Matches text, where {@code *} stands for any characters. */
    static boolean matches(String pattern, String text) {
        return matches(pattern, '*', text);
    }

    static boolean matches(String pattern, char star, String text) {
        return matches(
                pattern.length(),
                text.length(),
                p -> pattern.charAt(p) == star,
                (p, s) -> pattern.charAt(p) == text.charAt(s));
    }

    static boolean matches(int patternSize, int subjectSize, IntPredicate isStar, Items items) {
        int p = 0;
        int s = 0;
        int lastStar = -1;
        int resume = 0;
        while (s < subjectSize) {
            if (p < patternSize && isStar.test(p)) {
                lastStar = p++;
                resume = s;
            } else if (p < patternSize && items.match(p, s)) {
                p++;
                s++;
            } else if (lastStar >= 0) {
                p = lastStar + 1;
                s = ++resume;
            } else {
                return false;
            }
        }
        return IntStream.range(p, patternSize).allMatch(isStar);
    }
}
