package dev.glovebox.runtime.internal.timer;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Lets a few sandboxes at a time do heavy work, in the order in which they first asked. Nobody blocks, since that
 * would hold up the sandbox's other timers. One that stops asking loses its place.
 */
final class Turns {
    private static final Duration PLACE_LASTS = Duration.ofSeconds(1);

    @GuardedBy("this")
    private final Map<String, Instant> lastAsked = new LinkedHashMap<>();

    @GuardedBy("this")
    private int free;

    Turns(int atOnce) {
        free = atOnce;
    }

    synchronized boolean tryTake(String sandbox, Instant now) {
        lastAsked.put(sandbox, now);
        if (free == 0) {
            return false;
        }
        lastAsked.values().removeIf(asked -> asked.isBefore(now.minus(PLACE_LASTS)));
        if (lastAsked.keySet().stream().limit(free).noneMatch(sandbox::equals)) {
            return false;
        }
        lastAsked.remove(sandbox);
        free--;
        return true;
    }

    synchronized void giveBack() {
        free++;
    }
}
