package dev.glovebox.runtime.internal.timer;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Lets a few sandboxes at a time do heavy work, in the order in which they first asked. Nobody blocks, since that
 * would hold up the sandbox's other timers. One that stops asking loses its place, and one whose work is slow,
 * as a guest can make it, stops holding up the others.
 */
final class Turns {
    private static final Duration PLACE_LASTS = Duration.ofSeconds(1);
    private static final Duration TURN_LASTS = Duration.ofSeconds(30);

    @GuardedBy("this")
    private final Map<String, Instant> lastAsked = new LinkedHashMap<>();

    @GuardedBy("this")
    private final Map<String, Instant> takenAt = new HashMap<>();

    private final int atOnce;

    Turns(int atOnce) {
        this.atOnce = atOnce;
    }

    synchronized boolean tryTake(String sandbox, Instant now) {
        lastAsked.put(sandbox, now);
        takenAt.values().removeIf(taken -> taken.isBefore(now.minus(TURN_LASTS)));
        int free = atOnce - takenAt.size();
        if (free == 0) {
            return false;
        }
        lastAsked.values().removeIf(asked -> asked.isBefore(now.minus(PLACE_LASTS)));
        if (lastAsked.keySet().stream().limit(free).noneMatch(sandbox::equals)) {
            return false;
        }
        lastAsked.remove(sandbox);
        takenAt.put(sandbox, now);
        return true;
    }

    synchronized void giveBack(String sandbox) {
        takenAt.remove(sandbox);
    }
}
