package dev.glovebox.bench;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * One line of the report: something to measure, and what to hold it against.
 *
 * @param cost by how much to divide the number of samples, for work that takes long
 */
record Row(String name, String baseline, Target target, int cost, SetUp setUp) {
    /** Measures one thing again and again. What it does before and after its clock runs does not count. */
    interface Sampler {
        Duration sample() throws Exception;
    }

    interface Work {
        void run() throws Exception;
    }

    /** Called only if the row is run. */
    interface SetUp {
        Pair prepare(Owned owned) throws Exception;
    }

    record Pair(Sampler measured, Sampler baseline) {}

    /** What to close after the last sample. */
    static final class Owned implements AutoCloseable {
        private final Deque<AutoCloseable> things = new ArrayDeque<>();

        <T extends AutoCloseable> T add(T thing) {
            things.push(thing);
            return thing;
        }

        @Override
        public void close() throws Exception {
            for (AutoCloseable thing : things) {
                thing.close();
            }
        }
    }

    static Duration time(Work work) throws Exception {
        long start = System.nanoTime();
        work.run();
        return since(start);
    }

    static Duration since(long nanoTime) {
        return Duration.ofNanos(System.nanoTime() - nanoTime);
    }

    static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new IllegalStateException(otherwise);
        }
    }
}
