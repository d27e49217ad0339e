package dev.glovebox.mcp.gateway;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.VolumeMount;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps one sandbox for each caller and grant. It has the grant's network rights only while calls run. */
final class KeptPool implements Pool {
    private static final Logger LOG = LoggerFactory.getLogger(KeptPool.class);
    private static final int MOST = 16;
    private static final Duration KEPT = Duration.ofHours(1);

    /** Calls that follow each other closely keep their open connections. */
    private static final Duration LINGER = Duration.ofSeconds(1);

    private final Launcher launcher;
    private final VolumeTurns turns;
    private final Clock clock;
    private final Map<Need, Slot> slots = new ConcurrentHashMap<>();
    private volatile boolean closed;

    KeptPool(Launcher launcher, VolumeTurns turns, Clock clock) {
        this.launcher = launcher;
        this.turns = turns;
        this.clock = clock;
    }

    @Override
    public Instance take(Need need) {
        while (!closed) {
            Instance instance = slots.computeIfAbsent(need, Slot::new).take();
            if (instance != null) {
                return instance;
            }
        }
        throw Server.replaced();
    }

    @Override
    public void give(Need need, Instance instance, boolean approved) {
        Slot slot = slots.get(need);
        if (slot != null) {
            slot.give(instance, approved);
        }
    }

    @Override
    public void expect(Principal caller, List<VolumeMount> mounts) {
        // Starting one unasked would take memory for an hour, and only a first call would gain.
    }

    @Override
    public void sweep(Predicate<String> keyIsLive) {
        Instant limit = clock.instant().minus(KEPT);
        slots.values().stream()
                .filter(slot -> slot.used.isBefore(limit)
                        || !keyIsLive.test(slot.need.caller().id()))
                .forEach(Slot::retireIfIdle);
    }

    private void makeRoom() {
        if (slots.size() > MOST) {
            slots.values().stream()
                    .filter(slot -> slot.users.get() == 0)
                    .min(Comparator.comparing(slot -> slot.used))
                    .ifPresent(oldest -> Thread.startVirtualThread(oldest::retireIfIdle));
        }
    }

    @Override
    public void close() {
        closed = true;
        slots.values().forEach(Slot::retire);
    }

    private final class Slot {
        private final Need need;
        private final AtomicInteger users = new AtomicInteger();
        private final AtomicLong calls = new AtomicLong();
        private volatile Instant used = clock.instant();

        @GuardedBy("this")
        private @Nullable Instance instance;

        @GuardedBy("this")
        private boolean retired;

        Slot(Need need) {
            this.need = need;
        }

        /** Null if this slot has just been retired. */
        synchronized @Nullable Instance take() {
            if (retired) {
                return null;
            }
            used = clock.instant();
            Instance current = instance;
            if (current != null
                    && !(current.upstream.isOpen()
                            && (users.get() > 0 || current.stamp.equals(turns.stamp(need.mounts()))))) {
                current.close();
                current = null;
            }
            if (current == null) {
                makeRoom();
                current = start();
                instance = current;
            }
            users.incrementAndGet();
            calls.incrementAndGet();
            return current;
        }

        private Instance start() {
            Instance started = turns.replaceWriter(
                    need.mounts(), () -> launcher.cold(need.caller().name(), need.mounts(), Progress.NONE));
            started.upstream.onChange(() -> later(Duration.ofMillis(200), () -> {
                if (started.upstream.hasChanged() && started.upstream.isOpen()) {
                    launcher.verify(started);
                }
            }));
            return started;
        }

        synchronized void give(Instance given, boolean approved) {
            used = clock.instant();
            boolean last = users.decrementAndGet() == 0;
            if (!given.upstream.isOpen()) {
                given.close();
            } else if (last && approved) {
                given.revoke();
            } else if (last && !need.rights().egress().isEmpty()) {
                long seen = calls.get();
                later(LINGER, () -> revokeUnlessUsedSince(seen, given));
            }
        }

        private synchronized void revokeUnlessUsedSince(long seen, Instance given) {
            if (calls.get() == seen) {
                given.revoke();
            }
        }

        synchronized void retireIfIdle() {
            if (users.get() == 0) {
                retire();
            }
        }

        synchronized void retire() {
            retired = true;
            slots.remove(need, this);
            if (instance != null) {
                instance.close();
            }
        }
    }

    private static void later(Duration delay, Runnable action) {
        CompletableFuture.delayedExecutor(delay.toMillis(), TimeUnit.MILLISECONDS, Thread::startVirtualThread)
                .execute(() -> {
                    try {
                        action.run();
                    } catch (GloveboxException e) {
                        LOG.info("A pooled MCP server failed between calls: {}", e.getMessage());
                    }
                });
    }
}
