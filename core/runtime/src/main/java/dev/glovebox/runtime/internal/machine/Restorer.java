package dev.glovebox.runtime.internal.machine;

import dev.glovebox.isolation.Standby;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Restores machines of one shape. If a slot is free, the first machine's engine starts at once, while the capture is
 * still being taken. No quota counts such early engines yet, so the slots bound their number.
 */
public final class Restorer implements AutoCloseable {
    record EarlyEngine(String id, Standby standby) {}

    private final Semaphore slots;
    private final Function<Path, MachineFactory.Started> others;
    private final AtomicReference<@Nullable EarlyEngine> first = new AtomicReference<>();

    Restorer(Semaphore slots, Supplier<EarlyEngine> startEarly, Function<Path, MachineFactory.Started> others) {
        this.slots = slots;
        this.others = others;
        if (slots.tryAcquire()) {
            try {
                first.set(startEarly.get());
            } catch (RuntimeException e) {
                slots.release();
                throw e;
            }
        }
    }

    public MachineFactory.Started restore(Path capture) {
        return take().map(early -> new MachineFactory.Started(early.id, early.standby.restore(capture)))
                .orElseGet(() -> others.apply(capture));
    }

    @Override
    public void close() {
        take().ifPresent(early -> early.standby.cancel());
    }

    private Optional<EarlyEngine> take() {
        Optional<EarlyEngine> early = Optional.ofNullable(first.getAndSet(null));
        early.ifPresent(_ -> slots.release());
        return early;
    }
}
