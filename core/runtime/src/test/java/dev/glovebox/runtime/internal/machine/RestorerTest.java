package dev.glovebox.runtime.internal.machine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.glovebox.isolation.Machine;
import dev.glovebox.isolation.Standby;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class RestorerTest {
    private static final Path CAPTURE = Path.of("capture");

    private final Semaphore slots = new Semaphore(1);
    private final List<String> events = new ArrayList<>();

    @Test
    void noMoreEnginesStartEarlyThanThereAreSlots() {
        try (Restorer first = restorer(this::engine);
                Restorer second = restorer(this::engine)) {
            assertThat(second.restore(CAPTURE).id()).isEqualTo("late");
            assertThat(first.restore(CAPTURE).id()).isEqualTo("early");
            assertThat(first.restore(CAPTURE).id()).isEqualTo("late");
        }

        assertThat(events).containsExactly("started", "restored");
        assertThat(slots.availablePermits()).isOne();
    }

    @Test
    void anEngineThatIsNotUsedOrDoesNotStartGivesItsSlotBack() {
        restorer(this::engine).close();
        assertThatIllegalStateException()
                .isThrownBy(() -> restorer(() -> {
                    throw new IllegalStateException();
                }));

        assertThat(events).containsExactly("started", "cancelled");
        assertThat(slots.availablePermits()).isOne();
    }

    private Restorer restorer(Supplier<Standby> standBy) {
        return new Restorer(
                slots,
                () -> new Restorer.EarlyEngine("early", standBy.get()),
                _ -> new MachineFactory.Started("late", null));
    }

    private Standby engine() {
        events.add("started");
        return new Standby() {
            @Override
            public Machine restore(Path capture) {
                events.add("restored");
                return null;
            }

            @Override
            public void cancel() {
                events.add("cancelled");
            }
        };
    }
}
