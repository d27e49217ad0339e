package dev.glovebox.runtime.internal.diff;

import dev.glovebox.api.support.Errors;
import dev.glovebox.isolation.HeapMeter;

/** Counts one diff's heap and its steps to match patterns, since a guest writes both the patterns and the names. */
final class Effort {
    private static final long MOST_STEPS = 2_000_000_000;

    final HeapMeter heap;
    private long spent;

    Effort(HeapMeter heap) {
        this.heap = heap;
    }

    void spend(long steps) {
        spent += steps;
        if (spent > MOST_STEPS) {
            throw Errors.tooLarge(
                    "Matching the changed paths against ignore rules and filters takes over 2 billion steps. "
                            + "Name fewer paths, or skip the rules with --ignored.");
        }
    }
}
