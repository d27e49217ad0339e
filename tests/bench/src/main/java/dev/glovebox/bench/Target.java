package dev.glovebox.bench;

import java.util.function.BiPredicate;

/** What a row's median must be, given its baseline's. Both are in milliseconds. */
record Target(String text, BiPredicate<Double, Double> holds) {
    static final Target NONE = new Target("", (_, _) -> true);

    static Target atMost(double times) {
        return new Target("at most " + times, (measured, baseline) -> measured <= times * baseline);
    }

    static Target speedOfAtLeast(double share) {
        return new Target(share + " of its speed", (measured, baseline) -> baseline >= share * measured);
    }

    static Target moreByAtMost(int millis) {
        return new Target("at most " + millis + " ms more", (measured, baseline) -> measured <= baseline + millis);
    }
}
