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

    /** An instance is made for one API key's name, since its audit records carry that name. */
    record Key(FreshPool pool, String keyName, List<VolumeMount> mounts) {}

    private record Entry(Key key, Instance instance, Instant since) {}

    private final VolumeLocks volumes;
    private final Clock clock;
    private final BackgroundTasks tasks;

    /** Restores one instance at a time, so that prestarting does not starve the calls themselves. */
    private final Executor restorer;

    private final Set<Key> queued = ConcurrentHashMap.newKeySet();

    /** Set under this object's lock. */
    private volatile boolean closed;

    @GuardedBy("this")
    private final List<Entry> entries = new ArrayList<>();

    public PrestartedInstances(VolumeLocks volumes, Clock clock, BackgroundTasks tasks) {
        this.volumes = volumes;
        this.clock = clock;
        this.tasks = tasks;
        this.restorer = MoreExecutors.newSequentialExecutor(tasks);
    }

    /** Takes an instance that is still usable, and ends the stale ones with the same key. */
    Optional<Instance> take(Key key) {
        dropStale(key);
        synchronized (this) {
            Optional<Entry> found =
                    entries.stream().filter(entry -> entry.key().equals(key)).findFirst();
            found.ifPresent(entries::remove);
            return found.map(Entry::instance);
        }
    }

    /** Starts instances in the background until the key has enough, or its pool declines. */
    synchronized void fill(Key key, int wanted) {
        if (closed || !queued.add(key)) {
            return;
        }
        restorer.execute(() -> {
            queued.remove(key);
            try {
                dropStale(key);
                for (int made = 0; made < wanted && count(key) < wanted && !closed; made++) {
                    Instance instance = key.pool().prestart(key.keyName(), key.mounts());
                    if (instance == null) {
                        return;
                    }
                    add(new Entry(key, instance, clock.instant())).forEach(Instance::close);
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
        remove(entry -> entry.key().pool().equals(pool)).forEach(Instance::close);
    }

    private void dropStale(Key key) {
        String stamp = volumes.stamp(key.mounts());
        remove(entry -> entry.key().equals(key)
                        && !(entry.instance().client.isOpen()
                                && entry.instance().stamp.equals(stamp)))
                .forEach(stale -> tasks.execute(stale::close));
    }

    private synchronized long count(Key key) {
        return entries.stream().filter(entry -> entry.key().equals(key)).count();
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
        synchronized (this) {
            closed = true;
        }
        remove(_ -> true).forEach(Instance::close);
    }
}
