package dev.glovebox.runtime;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Progress;
import dev.glovebox.channel.Guest;
import dev.glovebox.channel.GuestSetup;
import dev.glovebox.isolation.Machine;
import java.util.List;
import java.util.function.Function;

/** Machines for Glovebox's own file work. Only the agent runs in one, nothing leaves it, and it is thrown away. */
final class Scratch {
    private final Machines machines;

    Scratch(Machines machines) {
        this.machines = machines;
    }

    <T> T with(Shape shape, Function<Guest, T> work) {
        Machine machine = machines.start(shape, Progress.NONE).machine();
        try {
            GuestSetup setup = Live.setup("scratch", machine, shape, false, List.of());
            Guest guest = Guest.attach(machine.connect(), setup, (host, port, connection) -> connection.close());
            var _ = guest.failed()
                    .thenAccept(failure -> guest.close(new GloveboxException(
                            ErrorCode.ENGINE_FAILED,
                            "The sandbox for this work failed: %s. Try again.".formatted(failure.message()))));
            try {
                return work.apply(guest);
            } finally {
                guest.close(new GloveboxException(ErrorCode.INTERNAL, "The sandbox for this work has ended."));
            }
        } finally {
            machine.destroy();
        }
    }
}
