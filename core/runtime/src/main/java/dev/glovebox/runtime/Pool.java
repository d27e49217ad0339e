package dev.glovebox.runtime;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Progress;
import dev.glovebox.channel.Guest;
import dev.glovebox.channel.GuestSetup;
import dev.glovebox.isolation.Machine;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Machines that were started ahead of need, for the shapes that were asked for lately. They are stopped, nothing but
 * the agent has run in them, and each is handed out once.
 */
final class Pool {
    private static final Logger LOG = LoggerFactory.getLogger(Pool.class);
    private static final int MAX_SHAPES = 4;
    private static final Duration UNWANTED_AFTER = Duration.ofMinutes(10);

    /** A refill waits for a lull of this length, so that it does not slow the sandbox that was just made. */
    private static final Duration LULL = Duration.ofMillis(200);

    private final Machines machines;
    private final Clock clock;
    private final int size;

    /** Held while a machine is started for the pool. */
    private final ReentrantLock filling = new ReentrantLock();

    /** The most recently wanted shape is last. */
    @GuardedBy("this")
    private final LinkedHashMap<Shape, Shelf> shelves = new LinkedHashMap<>();

    private record Shelf(Instant wantedAt, Deque<Machines.Started> ready) {}

    Pool(Machines machines, Clock clock, int size) {
        this.machines = machines;
        this.clock = clock;
        this.size = size;
    }

    /** A machine from the pool, or else a new one. */
    Machines.Started take(Shape shape, Progress progress) {
        Machines.Started started = poll(shape);
        while (started != null && started.machine().ended().isDone()) {
            started.machine().destroy();
            started = poll(shape);
        }
        if (started == null) {
            started = machines.start(shape, progress);
        } else {
            started.machine().wake();
        }
        want(shape);
        return started;
    }

    private synchronized Machines.@Nullable Started poll(Shape shape) {
        Shelf shelf = shelves.get(shape);
        return shelf == null ? null : shelf.ready().poll();
    }

    private synchronized void want(Shape shape) {
        if (size > 0 && shape.volumes().isEmpty()) {
            Shelf old = shelves.remove(shape);
            shelves.put(shape, new Shelf(clock.instant(), old == null ? new ArrayDeque<>() : old.ready()));
        }
    }

    /** Ends machines that nobody wants any more, and starts those that are missing. */
    void tend() {
        if (filling.tryLock()) {
            try {
                drop(MAX_SHAPES).forEach(started -> started.machine().destroy());
                for (Shape shape = lacking(); shape != null; shape = lacking()) {
                    add(shape);
                }
            } finally {
                filling.unlock();
            }
        }
    }

    /** Ends every machine. The pool fills again once a machine is taken. */
    void clear() {
        filling.lock();
        try {
            drop(0).forEach(started -> started.machine().destroy());
        } finally {
            filling.unlock();
        }
    }

    private synchronized List<Machines.Started> drop(int keep) {
        List<Machines.Started> dropped = new ArrayList<>();
        Instant oldest = clock.instant().minus(UNWANTED_AFTER);
        while (!shelves.isEmpty()
                && (shelves.size() > keep
                        || shelves.firstEntry().getValue().wantedAt().isBefore(oldest))) {
            dropped.addAll(shelves.pollFirstEntry().getValue().ready());
        }
        return dropped;
    }

    private synchronized @Nullable Shape lacking() {
        if (shelves.isEmpty()
                || shelves.lastEntry().getValue().wantedAt().plus(LULL).isAfter(clock.instant())) {
            return null;
        }
        return shelves.reversed().entrySet().stream()
                .filter(entry -> entry.getValue().ready().size() < size)
                .map(Map.Entry::getKey)
                .findFirst()
                .orElse(null);
    }

    private void add(Shape shape) {
        Machines.Started started = null;
        try {
            started = machines.start(shape, Progress.NONE);
            rehearse(started.machine(), shape);
            started.machine().suspend();
            synchronized (this) {
                Objects.requireNonNull(shelves.get(shape)).ready().add(started);
            }
        } catch (RuntimeException e) {
            LOG.warn("Could not start a machine for the pool", e);
            List<Machines.Started> given =
                    new ArrayList<>(Stream.ofNullable(started).toList());
            synchronized (this) {
                given.addAll(Objects.requireNonNull(shelves.remove(shape)).ready());
            }
            given.forEach(each -> each.machine().destroy());
        }
    }

    /** Goes once through all that a new sandbox does first, in a session that has no way out. */
    private static void rehearse(Machine machine, Shape shape) {
        GuestSetup setup = Live.setup("pooled", machine, shape, false, List.of());
        Guest guest = Guest.attach(machine.connect(), setup, (host, port, connection) -> connection.close());
        try {
            guest.rehearse();
            guest.ping();
        } finally {
            guest.close(new GloveboxException(ErrorCode.CONFLICT, "The session is over."));
        }
    }
}
