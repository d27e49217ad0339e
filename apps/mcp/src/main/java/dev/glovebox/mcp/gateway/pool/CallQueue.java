package dev.glovebox.mcp.gateway.pool;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.mcp.protocol.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;

/** Places that calls wait for in order, except that a key which has just had a turn goes to the back. */
public final class CallQueue {
    private static final Duration MAX_WAIT = Duration.ofMinutes(2);

    private record Waiter(String key, int places, CompletableFuture<Void> turn) {}

    @GuardedBy("this")
    private final List<Waiter> waiting = new ArrayList<>();

    @GuardedBy("this")
    private int free;

    public CallQueue(int places) {
        free = places;
    }

    /** Waits for this many places, and returns what gives them back. */
    public Runnable take(String key, int places, Waiting call) throws TimeoutException {
        var waiter = new Waiter(key, places, new CompletableFuture<>());
        synchronized (this) {
            waiting.add(waiter);
            admit();
        }
        try {
            call.await(waiter.turn(), MAX_WAIT);
            return () -> leave(waiter);
        } catch (TimeoutException | RuntimeException e) {
            leave(waiter);
            throw e;
        }
    }

    private synchronized void leave(Waiter waiter) {
        if (!waiting.remove(waiter)) {
            free += waiter.places();
            waiting.sort(Comparator.comparing(other -> other.key().equals(waiter.key())));
        }
        admit();
    }

    private synchronized void admit() {
        while (!waiting.isEmpty() && waiting.getFirst().places() <= free) {
            Waiter next = waiting.removeFirst();
            free -= next.places();
            next.turn().complete(null);
        }
    }
}
