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
public record TimedSnapshotTask(CaptureService captures, SnapshotStore snapshots) implements SandboxTask {
    @Override
    public @Nullable Runnable due(SandboxEntry entry, Instant now) {
        Duration every = entry.record().schedule().snapshotEvery();
        boolean due =
                entry.session() != null && every != null && !entry.activity().wasSnapshottedAfter(now.minus(every));
        return due ? () -> take(entry) : null;
    }

    private void take(SandboxEntry entry) {
        entry.activity().markSnapshotted();
        captures.take(entry, RuntimeAudit.DAEMON, SnapshotRecord.Kind.TIMED, null);
        snapshots.all().reversed().stream()
                .filter(each -> each.kind() == SnapshotRecord.Kind.TIMED
                        && each.sandbox().equals(entry.id()))
                .skip(entry.record().schedule().keepSnapshots())
                .forEach(each -> snapshots.remove(RuntimeAudit.DAEMON, each.id()));
    }
}
