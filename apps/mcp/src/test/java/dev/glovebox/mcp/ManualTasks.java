package dev.glovebox.mcp;

import dev.glovebox.mcp.gateway.pool.BackgroundTasks;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.NavigableSet;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.atomic.AtomicLong;

/** Runs background tasks on the test's thread, when the test says so. */
final class ManualTasks implements BackgroundTasks {
    private record Task(Instant due, long order, Runnable work) {}

    private final Clock clock;
    private final AtomicLong scheduled = new AtomicLong();
    private final NavigableSet<Task> waiting =
            new ConcurrentSkipListSet<>(Comparator.comparing(Task::due).thenComparingLong(Task::order));

    ManualTasks(Clock clock) {
        this.clock = clock;
    }

    @Override
    public void schedule(Duration delay, Runnable task) {
        waiting.add(new Task(clock.instant().plus(delay), scheduled.incrementAndGet(), task));
    }

    void runDue() {
        while (!waiting.isEmpty() && !waiting.first().due().isAfter(clock.instant())) {
            waiting.pollFirst().work().run();
        }
    }
}
