package dev.glovebox.runtime;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.OnExpiry;
import dev.glovebox.ledger.Retention;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Acts on the clock: commands' deadlines, lifetimes, idleness, timed and old snapshots, and the pool. */
final class Housekeeper implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Housekeeper.class);
    private static final Duration TICK = Duration.ofMillis(100);
    private static final Duration SAMPLE_EVERY = Duration.ofSeconds(2);
    private static final Duration RETRY_AFTER = Duration.ofSeconds(10);

    /** How long a guest may take to end a command that is past its deadline, before the whole sandbox is ended. */
    private static final Duration KILL_GRACE = Duration.ofSeconds(20);

    /** A sandbox that uses this share of a core is at work, even with no caller. */
    private static final double BUSY = 0.5;

    private static final int SIGKILL = 9;

    private final Parts parts;
    private final Retention snapshots;
    private final ScheduledExecutorService timer = Executors.newScheduledThreadPool(
            2, Thread.ofVirtual().name("housekeeper").factory());
    private final ExecutorService workers = Executors.newVirtualThreadPerTaskExecutor();

    Housekeeper(Parts parts, Retention snapshots) {
        this.parts = parts;
        this.snapshots = snapshots;
    }

    void tick() {
        try (ExecutorService once = Executors.newVirtualThreadPerTaskExecutor()) {
            parts.registry().boxes().forEach(box -> consider(box, once));
        }
        parts.pool().tend();
    }

    void start() {
        every(TICK, () -> parts.registry().boxes().forEach(box -> consider(box, workers)));
        every(TICK, parts.pool()::tend);
        var _ = timer.scheduleAtFixedRate(() -> workers.execute(snapshots::enforce), 1, 60, TimeUnit.MINUTES);
    }

    private void every(Duration period, Runnable work) {
        var _ = timer.scheduleWithFixedDelay(
                () -> guarded(work), period.toMillis(), period.toMillis(), TimeUnit.MILLISECONDS);
    }

    private static boolean guarded(Runnable work) {
        try {
            work.run();
            return true;
        } catch (RuntimeException e) {
            if (!(e instanceof GloveboxException known && known.code() == ErrorCode.SANDBOX_NOT_FOUND)) {
                LOG.warn("Housekeeping failed, and will be tried again", e);
            }
            return false;
        }
    }

    /** Each sandbox's chore has a thread of its own, so a guest that stalls delays no other. */
    private void consider(Box box, ExecutorService threads) {
        if (box.tended.get()) {
            return;
        }
        Runnable chore = chore(box, parts.clock().instant());
        if (chore != null) {
            box.tended.set(true);
            threads.execute(() -> {
                if (!guarded(chore)) {
                    box.retryAt = parts.clock().instant().plus(RETRY_AFTER);
                }
                box.tended.set(false);
            });
        }
    }

    private @Nullable Runnable chore(Box box, Instant now) {
        Live live = box.live;
        if (live != null && parts.deadlines().needAttention(box.id())) {
            return () -> enforceDeadlines(box, live);
        }
        if (now.isBefore(box.retryAt)) {
            return null;
        }
        if (expires(box.record, now)) {
            return () -> expire(box);
        }
        if (live == null) {
            return null;
        }
        if (hasElapsed(box.record.schedule().snapshotEvery(), box.snapshottedAt, now)) {
            return () -> parts.captures().takeTimed(box);
        }
        if (isIdle(box, live, now)) {
            return () -> box.change(() -> {
                if (isIdle(box, live, parts.clock().instant()) && !sampleIsBusy(box, live)) {
                    parts.lifecycle().pause(box, Trail.DAEMON, Status.PauseCause.IDLENESS);
                }
            });
        }
        if (isUnused(box, live, now) && !live.isSuspended() && hasElapsed(SAMPLE_EVERY, box.sampledAt, now)) {
            return () -> rest(box, live);
        }
        return null;
    }

    private static boolean hasElapsed(@Nullable Duration period, Instant since, Instant now) {
        return period != null && !since.plus(period).isAfter(now);
    }

    /** A pause that someone asked for holds the lifetime off. */
    private static boolean expires(SandboxRecord record, Instant now) {
        Status.PauseCause pausedBy = record.status().pausedBy();
        return record.schedule().hasExpired(now)
                && switch (record.state()) {
                    case RUNNING -> true;
                    case PAUSED ->
                        pausedBy == Status.PauseCause.IDLENESS
                                || (pausedBy == Status.PauseCause.SHUTDOWN
                                        && record.schedule().onExpiry() == OnExpiry.RM);
                    case LOST -> record.schedule().onExpiry() == OnExpiry.RM;
                    case STARTING, REMOVING -> false;
                };
    }

    private void expire(Box box) {
        box.change(() -> {
            if (!expires(box.record, parts.clock().instant())) {
                return;
            }
            if (box.record.schedule().onExpiry() == OnExpiry.RM) {
                parts.lifecycle().remove(box, Trail.DAEMON, "its lifetime ended");
                return;
            }
            try {
                parts.lifecycle().pause(box, Trail.DAEMON, Status.PauseCause.EXPIRY);
            } catch (RuntimeException e) {
                // A guest that defeats the pause gains no time by it.
                Optional.ofNullable(box.live).ifPresent(Live::suspend);
                throw e;
            }
        });
    }

    private static boolean isUnused(Box box, Live live, Instant now) {
        return box.calls.get() == 0
                && hasElapsed(Duration.ofSeconds(1), box.usedAt, now)
                && live.gate.connections() == 0;
    }

    private static boolean isIdle(Box box, Live live, Instant now) {
        Duration after = box.record.schedule().idlePause();
        return hasElapsed(after, box.usedAt, now) && hasElapsed(after, box.busyAt, now) && isUnused(box, live, now);
    }

    private boolean sampleIsBusy(Box box, Live live) {
        Instant now = parts.clock().instant();
        Duration cpuTime = live.machine.usage().cpuTime();
        boolean busy = cpuTime.minus(box.cpuTime).toMillis()
                > BUSY * Duration.between(box.sampledAt, now).toMillis();
        box.cpuTime = cpuTime;
        box.sampledAt = now;
        if (busy) {
            box.busyAt = now;
        }
        return busy;
    }

    /** Stops the engine of a sandbox in which only the agent runs. The next call wakes it. */
    private void rest(Box box, Live live) {
        sampleIsBusy(box, live);
        Instant usedAt = box.usedAt;
        if (live.isIdle()) {
            box.change(() -> {
                if (live.equals(box.live) && box.calls.get() == 0 && box.usedAt.equals(usedAt)) {
                    live.suspend();
                }
            });
        }
    }

    private void enforceDeadlines(Box box, Live live) {
        Deadlines deadlines = parts.deadlines();
        for (Deadlines.Deadline deadline : deadlines.due(box.id())) {
            box.change(() -> {
                if (!live.equals(box.live)) {
                    return;
                }
                live.wake();
                try {
                    kill(live, deadline);
                } catch (GloveboxException e) {
                    parts.lifecycle().lose(box, live, "a command outlived its deadline: " + e.getMessage());
                }
            });
        }
        deadlines.store(box.id());
    }

    private void kill(Live live, Deadlines.Deadline deadline) {
        if (!isRunning(live, deadline.pid())) {
            parts.deadlines().cancel(deadline.sandbox(), deadline.pid());
        } else if (parts.deadlines().pass(deadline)) {
            Instant giveUp = parts.clock().instant().plus(KILL_GRACE);
            live.guest.signal(deadline.pid(), SIGKILL);
            while (isRunning(live, deadline.pid())) {
                if (parts.clock().instant().isAfter(giveUp)) {
                    throw new GloveboxException(ErrorCode.GUEST_FAILED, "the guest did not end it");
                }
                Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(20));
            }
            guarded(() -> parts.deadlines().storePassed(deadline));
        }
    }

    private static boolean isRunning(Live live, int pid) {
        return live.guest.processes().stream().anyMatch(process -> process.pid() == pid && process.exit() == null);
    }

    /** Waits for the chores that have begun. */
    @Override
    public void close() {
        timer.close();
        workers.close();
    }
}
