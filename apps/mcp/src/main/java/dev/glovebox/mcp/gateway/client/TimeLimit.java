package dev.glovebox.mcp.gateway.client;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.TimeoutException;

/** The one end of a piece of work, however many messages it takes. */
public record TimeLimit(Clock clock, Instant end, Duration whole) {
    public static TimeLimit after(Duration whole, Clock clock) {
        return new TimeLimit(clock, clock.instant().plus(whole), whole);
    }

    /** The time that is left, which is more than none. */
    Duration left() throws TimeoutException {
        Duration left = Duration.between(clock.instant(), end);
        if (!left.isPositive()) {
            throw new TimeoutException();
        }
        return left;
    }
}
