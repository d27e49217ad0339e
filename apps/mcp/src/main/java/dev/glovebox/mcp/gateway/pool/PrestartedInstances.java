package dev.glovebox.mcp.gateway.pool;

import com.google.common.util.concurrent.MoreExecutors;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.VolumeMount;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Instances of all servers that were restored before a call needs them. They wait with no egress rights. */
public final class PrestartedInstances implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(PrestartedInstances.class);
    private static final int MAX_INSTANCES = 8;
    private static final Duration MAX_IDLE = Duration.ofMinutes(10);

    /** Instances of one kind are interchangeable. The key's name is part of it, since audit records carry that name. */
    record Kind(FreshPool pool, String keyName, List<VolumeMount> mounts) {}

    private record Entry(Kind kind, Instance instance, Instant since) {}

    private final VolumeLocks volumes;
    private final Clock clock;
    private final BackgroundTasks tasks;

    /** Restores one instance at a time, so that prestarting does not starve the calls themselves. */
    private final Executor restorer;

    private final Set<Kind> queued = ConcurrentHashMap.newKeySet();

    /** Set by {@link #close} before it empties the list, so that nothing is added afterwards. */
    private volatile boolean closed;

    @GuardedBy("this")
    private final List<Entry> entries = new ArrayList<>();

    public PrestartedInstances(VolumeLocks volumes, Clock clock, BackgroundTasks tasks) {
        this.volumes = volumes;
        this.clock = clock;
        this.tasks = tasks;
        this.restorer = MoreExecutors.newSequentialExecutor(tasks);
    }

    /** Takes an instance that is still usable, and ends the stale ones of that kind. */
    Optional<Instance> take(Kind kind) {
        dropStale(kind);
        synchronized (this) {
            Optional<Entry> found =
                    entries.stream().filter(entry -> entry.kind().equals(kind)).findFirst();
            found.ifPresent(entries::remove);
            return found.map(Entry::instance);
        }
    }

    /** Starts instances in the background until there are enough of this kind, or the pool declines. */
    synchronized void fill(Kind kind, int wanted) {
        if (closed || !queued.add(kind)) {
            return;
        }
        restorer.execute(() -> {
            queued.remove(kind);
            try {
                dropStale(kind);
                for (int made = 0; made < wanted && count(kind) < wanted && !closed; made++) {
                    Instance instance = kind.pool().prestart(kind.keyName(), kind.mounts());
                    if (instance == null) {
                        return;
                    }
                    add(new Entry(kind, instance, clock.instant())).forEach(Instance::close);
                }
            } catch (RuntimeException e) {
                LOG.info("No sandbox could be prestarted for an MCP server: {}", e.getMessage());
            }
        });
    }

    public void sweep() {
        Instant limit = clock.instant().minus(MAX_IDLE);
        remove(entry -> entry.since().isBefore(limit)).forEach(Instance::close);
    }

    void drop(FreshPool pool) {
        remove(entry -> entry.kind().pool().equals(pool)).forEach(Instance::close);
    }

    private void dropStale(Kind kind) {
        String stamp = volumes.stamp(kind.mounts());
        remove(entry -> entry.kind().equals(kind)
                        && !(entry.instance().client.isOpen()
                                && entry.instance().stamp.equals(stamp)))
                .forEach(stale -> tasks.execute(stale::close));
    }

    private synchronized long count(Kind kind) {
        return entries.stream().filter(entry -> entry.kind().equals(kind)).count();
    }

    /** Returns the instances that the caller must close to make room. */
    private synchronized List<Instance> add(Entry entry) {
        if (closed) {
            return List.of(entry.instance());
        }
        entries.add(entry);
        return entries.size() > MAX_INSTANCES ? List.of(entries.removeFirst().instance()) : List.of();
    }

    private synchronized List<Instance> remove(Predicate<Entry> which) {
        List<Entry> removed = entries.stream().filter(which).toList();
        entries.removeAll(removed);
        return removed.stream().map(Entry::instance).toList();
    }

    @Override
    public void close() {
        closed = true;
        remove(_ -> true).forEach(Instance::close);
    }
}
