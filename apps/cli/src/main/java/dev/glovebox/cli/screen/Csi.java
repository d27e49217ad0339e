package dev.glovebox.cli.screen;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A control sequence.
 *
 * @param kind all of it but the numbers, such as {@code ?h}
 * @param numbers the first part of each parameter, or 0 where it is left out
 */
record Csi(String kind, List<Integer> numbers) {
    private static final int LONGEST = 256;
    private static final int HIGHEST = 65_535;

    /** Null if it is of another form, or malformed, since terminals differ in how they read that. */
    static @Nullable Csi parse(String sequence) {
        if (!sequence.startsWith(Sequences.CSI) || sequence.length() < 3 || sequence.length() > LONGEST) {
            return null;
        }
        int start = "<=>?".indexOf(sequence.charAt(2)) < 0 ? 2 : 3;
        int at = start;
        List<Integer> numbers = new ArrayList<>();
        int number = 0;
        boolean first = true;
        for (char c; at < sequence.length() && (c = sequence.charAt(at)) >= '0' && c <= ';'; at++) {
            if (c == ';') {
                numbers.add(number);
                number = 0;
            } else if (c != ':' && first) {
                number = number * 10 + c - '0';
            }
            if (number > HIGHEST) {
                return null;
            }
            first = c == ';' || (first && c != ':');
        }
        numbers.add(number);
        return new Csi(sequence.substring(2, start) + sequence.substring(at), numbers);
    }

    int number(int index) {
        return index < numbers.size() ? numbers.get(index) : 0;
    }
}
