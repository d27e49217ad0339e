package dev.glovebox.runtime.internal.timer;

import com.google.common.collect.Comparators;
import dev.glovebox.api.Durations;
import dev.glovebox.api.OnExpiry;
import dev.glovebox.channel.FileChanges;
import dev.glovebox.runtime.internal.lifecycle.Activity;
import dev.glovebox.runtime.internal.lifecycle.GuestSession;
import dev.glovebox.runtime.internal.lifecycle.Lifecycle;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import dev.glovebox.runtime.internal.lifecycle.SandboxRecord;
import dev.glovebox.runtime.internal.lifecycle.Schedule;
import dev.glovebox.runtime.internal.lifecycle.UnsavedFiles;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Renews the recovery point of a sandbox whose files end with its engine, if they have changed. A capture freezes the
 * guest, so it waits for quiet: no call begins or ends, no file changes, and under half a core is in use. A busy
 * sandbox is captured between calls in the last fifth of the interval, and regardless at its end.
 */
public final class RecoveryTask implements SandboxTask {
    private static final Duration QUIET = Durations.parse(System.getProperty("glovebox.recovery.quiet", "15s"));

    private static final Duration INTERVAL = Durations.parse(System.getProperty("glovebox.recovery.interval", "5m"));
    private static final Duration ABOUT_TO_GO = Duration.ofMinutes(1);

    private final Turns turns = new Turns(Math.max(2, Runtime.getRuntime().availableProcessors() / 4));
    private final Lifecycle lifecycle;
    private final TimedSave saves;

    public RecoveryTask(Lifecycle lifecycle, TimedSave saves) {
        this.lifecycle = lifecycle;
        this.saves = saves;
    }

    @Override
    public @Nullable Runnable due(SandboxEntry entry, Instant now) {
        GuestSession session = entry.session();
        if (session == null || !lifecycle.saves().needsRecoveryPoints(entry)) {
            return null;
        }
        UnsavedFiles files = entry.unsavedFiles();
        boolean suspended = session.isSuspended();
        UnsavedFiles.Finding found = files.finding();
        boolean changed = found.changes() != FileChanges.NONE;
        if (suspended && !changed) {
            // The guest was asked just before it was suspended.
            files.note(FileChanges.NONE, now, found.cpuTime(), false);
            return null;
        }
        if (files.retries().mustWait(now) || entry.record().schedule().hasExpired(now)) {
            return null;
        }
        Activity activity = entry.activity();
        // The longer a capture freezes the guest, the less often it should.
        Duration interval = Comparators.max(INTERVAL, files.lastFreeze().multipliedBy(10));
        Duration lull = Comparators.min(QUIET.plus(files.lastFreeze().multipliedBy(3)), QUIET.multipliedBy(3));
        Duration bound = activity.hasCalls() ? interval : interval.minus(interval.dividedBy(5));
        boolean old = !found.savedAt().isAfter(now.minus(bound));
        // A guest agent that cannot tell also freezes by signals, which can end a terminal's busy job.
        boolean blind = found.changes() == FileChanges.UNKNOWN;
        boolean overdue = old && !blind;
        boolean settled =
                blind ? old || activity.wasUsedAfter(found.savedAt()) : found.changes() == FileChanges.SETTLED;
        if (changed && (overdue || (isCalm(entry, lull, now) && (suspended || (settled && !found.busy()))))) {
            return turns.tryTake(entry.id(), now) ? () -> capture(entry, session) : null;
        }
        boolean ask = !suspended
                && (overdue || (isCalm(entry, QUIET, now) && !found.askedAt().isAfter(now.minus(QUIET))));
        return ask ? () -> attempt(entry, () -> ask(entry, session, now)) : null;
    }

    /** It has a back-off of its own, and another timer that keeps failing must not leave the files unsaved. */
    @Override
    public boolean isUrgent() {
        return true;
    }

    private static boolean isCalm(SandboxEntry entry, Duration time, Instant now) {
        Schedule schedule = entry.record().schedule();
        boolean aboutToGo = schedule.onExpiry() == OnExpiry.RM && schedule.hasExpired(now.plus(ABOUT_TO_GO));
        // The guest times a cell, so a freeze would count against its timeout.
        boolean runsCell = entry.cellPermits().availablePermits() < SandboxEntry.MOST_CELLS;
        return !aboutToGo && !runsCell && !entry.activity().wasUsedAfter(now.minus(time));
    }

    private static void ask(SandboxEntry entry, GuestSession session, Instant now) {
        SandboxRecord record = entry.record();
        UnsavedFiles files = entry.unsavedFiles();
        UnsavedFiles.Finding last = files.finding();
        Duration cpuTime = session.usage().cpuTime();
        boolean busy = Activity.isBusy(cpuTime.minus(last.cpuTime()), Duration.between(last.askedAt(), now));
        FileChanges changes = FileChanges.since(session.guest(), record.status().saved(), !busy);
        entry.change(() -> {
            if (record.status().equals(entry.record().status())) {
                files.note(changes, now, cpuTime, busy);
                if (changes == FileChanges.NONE) {
                    files.retries().clear();
                }
            }
        });
    }

    private void capture(SandboxEntry entry, GuestSession session) {
        try {
            attempt(entry, () -> lifecycle.saves().renewRecoveryPoint(entry, session));
        } finally {
            turns.giveBack(entry.id());
        }
    }

    private void attempt(SandboxEntry entry, Runnable work) {
        saves.attempt(entry, "recovery point", entry.unsavedFiles().retries(), work);
    }
}
