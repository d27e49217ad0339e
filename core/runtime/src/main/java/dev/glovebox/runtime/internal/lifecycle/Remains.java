package dev.glovebox.runtime.internal.lifecycle;

import dev.glovebox.api.Ids;
import dev.glovebox.api.Recovery;
import dev.glovebox.runtime.internal.machine.MachineFactory;
import dev.glovebox.runtime.internal.snapshot.SnapshotRecord;
import dev.glovebox.runtime.internal.snapshot.SnapshotStore;
import java.time.Clock;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Finds and keeps what a sandbox can come back from once its engine has ended. */
record Remains(MachineFactory machines, SnapshotStore snapshots, Clock clock) {
    /** The status after a loss. It keeps the machine if that has left a disk, which is still to be salvaged. */
    Status afterLoss(SandboxRecord record, String cause) {
        Status status = record.status();
        String machine = status.machine();
        return machine != null && machines.hasDisk(record.shape(), machine)
                ? status.lost(cause, machine, status.saved(), new Recovery(clock.instant(), false))
                : status.lost(cause, null, status.saved(), ofSnapshot(record));
    }

    /** Turns a lost machine's disk into a snapshot. The machine's folder goes only once that status is stored. */
    void salvage(SandboxRecord lost, Consumer<Status> store) {
        Status status = lost.status();
        String machine = Objects.requireNonNull(status.machine());
        SnapshotRecord draft = lost.draftSnapshot(Ids.next(), SnapshotRecord.Kind.SALVAGED, null, clock.instant());
        var written = new AtomicReference<Instant>();
        try (SnapshotStore.Held disk = snapshots.add(
                draft, Map.of(), folder -> written.set(machines.salvage(lost.shape(), machine, folder)))) {
            var recovery = new Recovery(Objects.requireNonNull(written.get()), false);
            store.accept(status.lost(String.valueOf(status.lostBecause()), null, disk.id(), recovery));
        }
        machines.reap(lost.shape().isolation(), machine);
    }

    /** The snapshot with the sandbox's newest saved files. With none, they are the image's. */
    static @Nullable String source(SandboxRecord record) {
        String saved = record.status().saved();
        return saved == null ? record.baseline() : saved;
    }

    /** What {@link #source} gives back. */
    Recovery ofSnapshot(SandboxRecord record) {
        String source = source(record);
        SnapshotRecord snapshot = source == null ? null : snapshots.recordOf(source);
        if (snapshot == null) {
            return new Recovery(record.identity().createdAt(), false);
        }
        // Processes from an earlier moment would write over what a volume has gained since.
        boolean processes = record.status().saved() != null
                && snapshot.kind() != SnapshotRecord.Kind.SALVAGED
                && record.shape().writableVolume().isEmpty();
        return new Recovery(snapshot.createdAt(), processes);
    }
}
