package dev.glovebox.runtime.internal.timer;

import dev.glovebox.runtime.internal.lifecycle.Runs;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Records the ends of commands that nobody reads. It neither wakes a sandbox nor counts as a use of it. */
public record EndsTask(Runs runs) implements SandboxTask {
    @Override
    public @Nullable Runnable due(SandboxEntry entry, Instant now) {
        return runs.isDue(entry, now) ? () -> runs.collect(entry) : null;
    }
}
