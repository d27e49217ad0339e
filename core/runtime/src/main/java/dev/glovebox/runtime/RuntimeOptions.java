package dev.glovebox.runtime;

import dev.glovebox.egress.EgressOptions;
import java.time.Clock;

/**
 * How a runtime is set up.
 *
 * @param poolSize how many machines to keep started for each shape that was asked for lately
 */
public record RuntimeOptions(int poolSize, EgressOptions egress, Clock clock) {
    private static final int DEFAULT_POOL_SIZE = 2;

    /** The defaults. The system property {@code glovebox.pool} sets the pool's size. */
    public static RuntimeOptions standard() {
        return new RuntimeOptions(
                Integer.getInteger("glovebox.pool", DEFAULT_POOL_SIZE), EgressOptions.standard(), Clock.systemUTC());
    }

    public RuntimeOptions withPoolSize(int size) {
        return new RuntimeOptions(size, egress, clock);
    }

    public RuntimeOptions withEgress(EgressOptions options) {
        return new RuntimeOptions(poolSize, options, clock);
    }
}
