package dev.glovebox.mcp.gateway;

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
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sandboxes that were restored ahead of need, for all servers. They wait with no rights. */
final class Spares implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Spares.class);
    private static final int MOST = 8;
    private static final Duration KEPT = Duration.ofMinutes(10);

    /** A spare is made for one key's name, since that is what its audit records carry. */
    record Shelf(Pool pool, String keyName, List<VolumeMount> mounts) {}

    private record Spare(Shelf shelf, Instance instance, Instant since) {}

    private final Clock clock;

    /** One at a time, so that getting ready does not starve the calls themselves. */
    private final ExecutorService restorer = Executors.newSingleThreadExecutor(
            Thread.ofVirtual().name("mcp-spares").factory());

    private final Set<Shelf> ordered = ConcurrentHashMap.newKeySet();

    @GuardedBy("this")
    private final List<Spare> spares = new ArrayList<>();

    Spares(Clock clock) {
        this.clock = clock;
    }

    /** Takes a spare that is still good, and ends those of its shelf that are not. */
    Optional<Instance> take(Shelf shelf, String stamp) {
        dropStale(shelf, stamp);
        synchronized (this) {
            Optional<Spare> found =
                    spares.stream().filter(spare -> spare.shelf().equals(shelf)).findFirst();
            found.ifPresent(spares::remove);
            return found.map(Spare::instance);
        }
    }

    /** Fills a shelf in the background. The supplier gives null once spares are of no use. */
    synchronized void fill(Shelf shelf, int wanted, Supplier<String> stamp, Supplier<@Nullable Instance> restore) {
        if (restorer.isShutdown() || !ordered.add(shelf)) {
            return;
        }
        restorer.execute(() -> {
            ordered.remove(shelf);
            try {
                dropStale(shelf, stamp.get());
                for (int made = 0; made < wanted && count(shelf) < wanted && !restorer.isShutdown(); made++) {
                    Instance instance = restore.get();
                    if (instance == null) {
                        return;
                    }
                    add(new Spare(shelf, instance, clock.instant())).forEach(Instance::close);
                }
            } catch (RuntimeException e) {
                LOG.info("No spare sandbox could be made for an MCP server: {}", e.getMessage());
            }
        });
    }

    void sweep() {
        Instant limit = clock.instant().minus(KEPT);
        remove(spare -> spare.since().isBefore(limit)).forEach(Instance::close);
    }

    void drop(Pool pool) {
        remove(spare -> spare.shelf().pool().equals(pool)).forEach(Instance::close);
    }

    private void dropStale(Shelf shelf, String stamp) {
        remove(spare -> spare.shelf().equals(shelf)
                        && !(spare.instance().upstream.isOpen()
                                && spare.instance().stamp.equals(stamp)))
                .forEach(stale -> Thread.startVirtualThread(stale::close));
    }

    private synchronized long count(Shelf shelf) {
        return spares.stream().filter(spare -> spare.shelf().equals(shelf)).count();
    }

    /** Returns those that had to make room. */
    private synchronized List<Instance> add(Spare spare) {
        if (restorer.isShutdown()) {
            return List.of(spare.instance());
        }
        spares.add(spare);
        return spares.size() > MOST ? List.of(spares.removeFirst().instance()) : List.of();
    }

    private synchronized List<Instance> remove(Predicate<Spare> which) {
        List<Spare> removed = spares.stream().filter(which).toList();
        spares.removeAll(removed);
        return removed.stream().map(Spare::instance).toList();
    }

    @Override
    public void close() {
        synchronized (this) {
            restorer.shutdown();
        }
        remove(_ -> true).forEach(Instance::close);
    }
}
