package dev.glovebox.runtime.internal.timer;

import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import dev.glovebox.runtime.internal.sandbox.Pins;
import dev.glovebox.runtime.internal.snapshot.SnapshotStore;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Deletes a sandbox's pinned snapshots when their time is up. */
public record PinTask(Pins pins, SnapshotStore snapshots) implements SandboxTask {
    @Override
    public @Nullable Runnable due(SandboxEntry entry, Instant now) {
        return pins.hasExpired(entry, now) ? () -> drop(entry, now) : null;
    }

    private void drop(SandboxEntry entry, Instant now) {
        pins.dropExpired(entry, now);
        snapshots.sweep();
    }
}
