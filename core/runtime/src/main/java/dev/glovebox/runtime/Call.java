package dev.glovebox.runtime;

import dev.glovebox.api.Principal;
import java.time.Clock;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;

/** One use of a running guest. While it is open, the sandbox is neither stopped nor paused for being idle. */
final class Call implements AutoCloseable {
    final Live live;

    private final Box box;
    private final Clock clock;
    private final AtomicBoolean closed = new AtomicBoolean();

    private Call(Box box, Live live, Clock clock) {
        this.box = box;
        this.live = live;
        this.clock = clock;
    }

    /** Waits for any change of state in progress, and wakes the sandbox if it was paused for being idle. */
    static Call open(Parts parts, Box box, Principal caller) {
        return box.locked(() -> {
            Live live = parts.lifecycle().awake(box, caller);
            box.calls.incrementAndGet();
            return new Call(box, live, parts.clock());
        });
    }

    /** The sandbox's defaults, whose variables go over those that its policy sets. */
    CommandDefaults defaults() {
        CommandDefaults own = box.record.defaults();
        return new CommandDefaults(own.user(), own.workdir(), live.gate.guestEnv()).overriddenBy(null, null, own.env());
    }

    /** Opens something that closes this call when it is closed itself. */
    <T> T handOver(Function<Call, T> open) {
        try {
            return open.apply(this);
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            box.usedAt = clock.instant();
            box.calls.decrementAndGet();
        }
    }
}
