package dev.glovebox.runtime.internal.timer;

import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A timer that acts on single sandboxes. To add one, implement this and list it where the scheduler is made. */
public interface SandboxTask {
    /** The work that is due now, or null. This is asked ten times a second, so it must not wait for a guest. */
    @Nullable
    Runnable due(SandboxEntry entry, Instant now);

    /** Whether the task runs even during the delay that follows a failed task of the same sandbox. */
    default boolean isUrgent() {
        return false;
    }
}
