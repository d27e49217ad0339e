package dev.glovebox.runtime;

import dev.glovebox.isolation.Standby;
import java.nio.file.Path;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Restores machines of one shape. If a slot is free, the first one's engine starts at once, while its capture is being
 * taken. No quota counts that engine yet, so the slots are what bounds them.
 */
final class Restorer implements AutoCloseable {
    private final Semaphore slots;
    private final String firstId;
    private final Function<Path, Machines.Started> others;
    private final AtomicReference<@Nullable Standby> first = new AtomicReference<>();

    Restorer(Semaphore slots, String firstId, Supplier<Standby> standBy, Function<Path, Machines.Started> others) {
        this.slots = slots;
        this.firstId = firstId;
        this.others = others;
        if (slots.tryAcquire()) {
            try {
                first.set(standBy.get());
            } catch (RuntimeException e) {
                slots.release();
                throw e;
            }
        }
    }

    Machines.Started restore(Path capture) {
        Standby standby = take();
        return standby == null ? others.apply(capture) : new Machines.Started(firstId, standby.restore(capture));
    }

    @Override
    public void close() {
        Standby standby = take();
        if (standby != null) {
            standby.cancel();
        }
    }

    private @Nullable Standby take() {
        Standby standby = first.getAndSet(null);
        if (standby != null) {
            slots.release();
        }
        return standby;
    }
}
