package dev.glovebox.runtime.internal.timer;

import dev.glovebox.runtime.internal.access.RuntimeAudit;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import dev.glovebox.runtime.internal.sandbox.CaptureService;
import dev.glovebox.runtime.internal.snapshot.SnapshotRecord;
import dev.glovebox.runtime.internal.snapshot.SnapshotStore;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Takes a running sandbox's timed snapshots, and removes the oldest when there are too many. */
public record TimedSnapshotTask(CaptureService captures, SnapshotStore snapshots, TimedSave saves)
        implements SandboxTask {
    @Override
    public @Nullable Runnable due(SandboxEntry entry, Instant now) {
        Duration every = entry.record().schedule().snapshotEvery();
        boolean due =
                entry.session() != null && every != null && !entry.activity().wasSnapshottedAfter(now.minus(every));
        return due && !entry.timedSnapshots().mustWait(now)
                ? () -> saves.attempt(entry, "timed snapshot", entry.timedSnapshots(), () -> take(entry, now))
                : null;
    }

    private void take(SandboxEntry entry, Instant now) {
        captures.take(entry, RuntimeAudit.DAEMON, SnapshotRecord.Kind.TIMED, null);
        entry.activity().markSnapshotted(now);
        entry.timedSnapshots().clear();
        snapshots.all().reversed().stream()
                .filter(each -> each.kind() == SnapshotRecord.Kind.TIMED
                        && each.sandbox().equals(entry.id()))
                .skip(entry.record().schedule().keepSnapshots())
                .forEach(each -> snapshots.remove(RuntimeAudit.DAEMON, each.id()));
    }
}
