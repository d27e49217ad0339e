package dev.glovebox.isolation;

import java.util.function.LongConsumer;

/**
 * Counts the heap that one thread's reading of a guest's data needs, and asks a budget for its peak. The costs that
 * callers name are rounded up from those of a JVM with compressed pointers.
 */
public final class HeapMeter {
    /** The budget has one lock for all keys, so it is asked for this much more than is needed. */
    private static final long STEP = 256 << 10;

    private final LongConsumer budget;
    private long spare;

    /** @param budget is told of more bytes before they are taken, and throws to refuse them */
    public HeapMeter(LongConsumer budget) {
        this.budget = budget;
    }

    public static HeapMeter unlimited() {
        return new HeapMeter(_ -> {});
    }

    /** For what is garbage before anything else is counted. */
    public void borrow(long bytes) {
        if (bytes > spare) {
            budget.accept(bytes - spare + STEP);
            spare = bytes + STEP;
        }
    }

    public void hold(long bytes) {
        borrow(bytes);
        spare -= bytes;
    }

    public void release(long bytes) {
        spare += bytes;
    }
}
