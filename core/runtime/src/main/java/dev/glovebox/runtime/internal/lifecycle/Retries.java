package dev.glovebox.runtime.internal.lifecycle;

import com.google.common.collect.Comparators;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** The latest failure of one of a sandbox's timed saves, and the delay before the next try, which doubles each time. */
public final class Retries {
    private static final Duration SHORTEST = Duration.ofSeconds(10);
    private static final Duration LONGEST = Duration.ofMinutes(5);

    @GuardedBy("this")
    private Duration delay = SHORTEST;

    @GuardedBy("this")
    private Instant nextTry = Instant.MIN;

    @GuardedBy("this")
    private @Nullable String failure;

    public synchronized boolean mustWait(Instant now) {
        return now.isBefore(nextTry);
    }

    public synchronized void failed(Instant now, String words) {
        failure = words;
        nextTry = now.plus(delay);
        delay = Comparators.min(delay.multipliedBy(2), LONGEST);
    }

    public synchronized void clear() {
        failure = null;
        nextTry = Instant.MIN;
        delay = SHORTEST;
    }

    synchronized @Nullable String failure() {
        return failure;
    }
}
