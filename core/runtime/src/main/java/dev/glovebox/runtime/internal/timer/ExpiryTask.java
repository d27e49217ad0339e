package dev.glovebox.runtime.internal.timer;

import dev.glovebox.api.OnExpiry;
import dev.glovebox.channel.FileChanges;
import dev.glovebox.runtime.internal.access.RuntimeAudit;
import dev.glovebox.runtime.internal.lifecycle.GuestSession;
import dev.glovebox.runtime.internal.lifecycle.Lifecycle;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import dev.glovebox.runtime.internal.lifecycle.SandboxRecord;
import dev.glovebox.runtime.internal.lifecycle.Status;
import java.time.Clock;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Pauses or removes a sandbox whose lifetime has ended, or whose temporary key has. */
public record ExpiryTask(Lifecycle lifecycle, Clock clock) implements SandboxTask {
    @Override
    public @Nullable Runnable due(SandboxEntry entry, Instant now) {
        boolean due = lifecycle.isAbandoned(entry.record()) || expires(entry.record(), now);
        return due ? () -> entry.change(() -> expire(entry)) : null;
    }

    /** A sandbox that a caller paused does not expire while it stays paused. */
    private static boolean expires(SandboxRecord record, Instant now) {
        Status.PauseCause cause = record.status().pausedBy();
        boolean removes = record.schedule().onExpiry() == OnExpiry.RM;
        return record.schedule().hasExpired(now)
                && switch (record.state()) {
                    case RUNNING -> true;
                    case PAUSED ->
                        cause == Status.PauseCause.IDLENESS
                                || cause == Status.PauseCause.KEY_ENDED
                                || (cause == Status.PauseCause.SHUTDOWN && removes);
                    case LOST -> removes;
                    case STARTING, REMOVING -> false;
                };
    }

    private void expire(SandboxEntry entry) {
        SandboxRecord record = entry.record();
        if (lifecycle.isAbandoned(record)) {
            pauseOrSuspend(entry, () -> lifecycle.retire(entry));
        } else if (!expires(record, clock.instant())) {
            return;
        } else if (record.schedule().onExpiry() == OnExpiry.RM
                || record.status().pausedBy() == Status.PauseCause.KEY_ENDED) {
            lifecycle.remove(entry, RuntimeAudit.DAEMON, "its lifetime ended");
        } else {
            pauseOrSuspend(entry, () -> lifecycle.saves().pause(entry, RuntimeAudit.DAEMON, Status.PauseCause.EXPIRY));
        }
    }

    private void pauseOrSuspend(SandboxEntry entry, Runnable pause) {
        try {
            pause.run();
        } catch (RuntimeException e) {
            // A guest that makes the pause fail must gain no running time by it.
            Optional.ofNullable(entry.session()).ifPresent(GuestSession::suspend);
            entry.unsavedFiles()
                    .note(
                            FileChanges.RECENT,
                            clock.instant(),
                            entry.unsavedFiles().finding().cpuTime(),
                            false);
            throw e;
        }
    }
}
