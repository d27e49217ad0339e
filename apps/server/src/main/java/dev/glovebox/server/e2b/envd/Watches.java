package dev.glovebox.server.e2b.envd;

import com.google.common.base.Strings;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.cache.RemovalNotification;
import dev.glovebox.api.Durations;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.FileWatch;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Principal;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.ledger.budget.Budgets;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.server.http.HeartbeatStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Watches directories: as a stream, or for clients that poll. */
final class Watches implements AutoCloseable {
    private static final int MOST_WATCHERS = 64;
    private static final int MOST_WAITING = 10_000;
    private static final Duration FORGOTTEN_AFTER = Duration.ofMinutes(10);

    record Watch(@Nullable String path, boolean recursive, boolean includeEntry) {}

    record Poll(@Nullable String watcherId) {}

    private record Event(String name, String type, Filesystem.@Nullable Entry entry) {}

    private record Source(FileWatch watch, Filesystem filesystem, String folder, boolean withEntries)
            implements AutoCloseable {
        static Source open(Rpc rpc, Watch request) {
            Filesystem filesystem = Filesystem.of(rpc);
            String folder =
                    filesystem.files().stat(filesystem.path(request.path)).path();
            return new Source(
                    rpc.sandbox().watch("0", folder, request.recursive), filesystem, folder, request.includeEntry);
        }

        Event describe(FileWatch.Event event) {
            boolean gone = event.kind() == FileWatch.Kind.REMOVE || event.kind() == FileWatch.Kind.RENAME;
            return new Event(
                    event.name(),
                    "EVENT_TYPE_" + event.kind().name(),
                    !withEntries || gone
                            ? null
                            : filesystem
                                    .find(folder + "/" + event.name())
                                    .map(filesystem::entry)
                                    .orElse(null));
        }

        @Override
        public void close() {
            watch.close();
        }
    }

    private record Key(String sandbox, String id) {}

    private final Budgets budgets;
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(
            Thread.ofVirtual().name("e2b-watchers").factory());

    private final Cache<Key, Watcher> watchers = CacheBuilder.newBuilder()
            .expireAfterAccess(FORGOTTEN_AFTER)
            .removalListener((RemovalNotification<Key, Watcher> gone) ->
                    Objects.requireNonNull(gone.getValue()).close())
            .build();

    Watches(Ledger ledger) {
        budgets = ledger.budgets();
        ledger.keys().onRevoke(key -> watchers.asMap().values().removeIf(watcher -> watcher.key.equals(key)));
        var _ = timer.scheduleWithFixedDelay(watchers::cleanUp, 1, 1, TimeUnit.MINUTES);
    }

    static void stream(Rpc rpc) throws IOException {
        try (Source source = Source.open(rpc, rpc.only(Watch.class));
                HeartbeatStream stream = rpc.beginStream(Map.of("keepalive", Rpc.EMPTY), source::close)) {
            stream.send(Rpc.frame(Map.of("start", Rpc.EMPTY)));
            while (true) {
                stream.send(Rpc.frame(Map.of("filesystem", source.describe(source.watch.next()))));
            }
        }
    }

    Object create(Rpc rpc, Watch request) {
        var key = new Key(rpc.sandbox().id(), Ids.next());
        watchers.cleanUp();
        if (watchers.asMap().keySet().stream()
                        .filter(other -> other.sandbox.equals(key.sandbox))
                        .count()
                >= MOST_WATCHERS) {
            throw Errors.overQuota("A sandbox has up to %d polled watchers. Stop one first.".formatted(MOST_WATCHERS));
        }
        Principal owner = rpc.sandbox().caller();
        var watcher = new Watcher(
                Source.open(rpc, request), owner.id(), budgets.of(owner).charge(Resource.HEAP, "A watcher"));
        watchers.put(key, watcher);
        Thread.startVirtualThread(watcher::collect);
        return Map.of("watcherId", key.id);
    }

    Object poll(Rpc rpc, Poll request) {
        Watcher watcher = find(rpc, request);
        List<Event> events = new ArrayList<>();
        for (FileWatch.Event change : watcher.take()) {
            events.add(watcher.source.describe(change));
            rpc.charge().add(events.getLast().toString().length());
        }
        return Map.of("events", events);
    }

    Object remove(Rpc rpc, Poll request) {
        find(rpc, request);
        watchers.invalidate(key(rpc, request));
        return Rpc.EMPTY;
    }

    private static Key key(Rpc rpc, Poll request) {
        return new Key(rpc.sandbox().id(), Strings.nullToEmpty(request.watcherId));
    }

    private Watcher find(Rpc rpc, Poll request) {
        Watcher watcher = watchers.getIfPresent(key(rpc, request));
        if (watcher == null) {
            throw Errors.notFound("There is no such watcher. One ends after %s with no poll."
                    .formatted(Durations.format(FORGOTTEN_AFTER)));
        }
        return watcher;
    }

    @Override
    public void close() {
        timer.close();
        watchers.invalidateAll();
    }

    private static final class Watcher {
        final Source source;
        final String key;
        private final Charge charge;
        private final BlockingQueue<FileWatch.Event> waiting = new LinkedBlockingQueue<>(MOST_WAITING);
        private volatile @Nullable GloveboxException failure;

        Watcher(Source source, String key, Charge charge) {
            this.source = source;
            this.key = key;
            this.charge = charge;
        }

        private static long heapOf(FileWatch.Event event) {
            return 96 + 2L * event.name().length();
        }

        void close() {
            source.close();
            charge.close();
        }

        void collect() {
            try (source) {
                FileWatch.Event event;
                do {
                    event = source.watch.next();
                } while (charge.addIfSpare(heapOf(event)) && waiting.offer(event));
                failure =
                        Errors.overQuota("More changes came between two polls than %s. Watch anew, and poll more often."
                                .formatted(
                                        waiting.remainingCapacity() == 0
                                                ? MOST_WAITING
                                                : "fit in this key's budget of memory"));
            } catch (GloveboxException e) {
                failure = new GloveboxException(ErrorCode.CONFLICT, "The watch has ended. " + e.getMessage(), e);
            }
        }

        /** A failure comes after the events that came before it. */
        List<FileWatch.Event> take() {
            GloveboxException ended = failure;
            List<FileWatch.Event> events = new ArrayList<>();
            if (waiting.drainTo(events) == 0 && ended != null) {
                throw ended;
            }
            events.forEach(event -> charge.release(heapOf(event)));
            return events;
        }
    }
}
