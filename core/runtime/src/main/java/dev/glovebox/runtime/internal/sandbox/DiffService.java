package dev.glovebox.runtime.internal.sandbox;

import com.google.common.io.Files;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.glovebox.api.Change;
import dev.glovebox.api.DiffSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.api.support.Errors;
import dev.glovebox.runtime.internal.access.RuntimeAudit;
import dev.glovebox.runtime.internal.diff.Diff;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import dev.glovebox.runtime.internal.lifecycle.SandboxRecord;
import dev.glovebox.runtime.internal.machine.MachineFactory;
import dev.glovebox.runtime.internal.machine.MachineShape;
import dev.glovebox.runtime.internal.snapshot.SnapshotLayers;
import dev.glovebox.runtime.internal.snapshot.SnapshotStore;
import dev.glovebox.runtime.internal.store.HostFiles;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Compares two states of a sandbox's files. Both are read from snapshots, so the guest cannot alter them. */
public record DiffService(
        CaptureService captures, SnapshotStore snapshots, Pins pins, MachineFactory machines, RuntimeAudit audit) {
    /** A comparison holds both layers' names in memory. */
    private static final Semaphore AT_ONCE = new Semaphore(2, true);

    private static final Duration QUEUE = Duration.ofMinutes(2);

    public SnapshotInfo pin(SandboxEntry entry, Principal caller) {
        try (SnapshotStore.Held now = captures.now(entry, caller, "sandbox.diff")) {
            pins.add(entry, caller, now.id());
            return now.record().info();
        }
    }

    public List<Change> changes(SandboxEntry entry, Principal caller, DiffSpec spec) {
        return compare(entry, caller, spec, (diff, _) -> diff.changes());
    }

    /** The patch goes to a file first, so that a failure never leaves half of one, and a slow reader holds up nobody. */
    public void patch(SandboxEntry entry, Principal caller, DiffSpec spec, OutputStream patch) {
        requireWorkdirOnDisk(entry.record());
        try (FileChannel spool = compare(entry, caller, spec, (diff, folder) -> spool(diff, spec.ignored(), folder))) {
            Channels.newInputStream(spool.position(0)).transferTo(patch);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A diff sees no volume, so the patch would be empty whatever had changed. */
    private static void requireWorkdirOnDisk(SandboxRecord record) {
        String workdir = Files.simplifyPath(record.defaults().workdir()) + "/";
        for (VolumeMount mount : record.shape().volumes()) {
            if (workdir.startsWith(Files.simplifyPath(mount.path()) + "/")) {
                throw Errors.invalid(
                        "The working directory is on the volume '%s', which a patch does not cover. Copy its files out with cp.",
                        mount.name());
            }
        }
    }

    private static FileChannel spool(Diff diff, boolean withIgnored, Path folder) {
        return HostFiles.attempt("write the patch", () -> {
            FileChannel spool = HostFiles.openTemporary(folder);
            try {
                diff.patch(withIgnored, Channels.newOutputStream(spool));
                return spool;
            } catch (IOException | RuntimeException e) {
                spool.close();
                throw e;
            }
        });
    }

    private <T> T compare(SandboxEntry entry, Principal caller, DiffSpec spec, BiFunction<Diff, Path, T> work) {
        String workdir = entry.record().defaults().workdir();
        try (SnapshotStore.Held older = older(entry, caller, spec.since());
                SnapshotStore.Held newer = newer(entry, caller, spec.until())) {
            MachineShape shape = newer.record().shape().withVolumes(List.of());
            if (older != null && !older.record().shape().image().equals(shape.image())) {
                throw Errors.invalid("The two states have different images. Name snapshots of this sandbox.");
            }
            if (!Uninterruptibles.tryAcquireUninterruptibly(AT_ONCE, QUEUE)) {
                throw new GloveboxException(ErrorCode.AT_CAPACITY, "Other diffs are still being made. Try again soon.");
            }
            try (SnapshotLayers.Use from = older == null ? null : older.layer(caller);
                    SnapshotLayers.Use to = newer.layer(caller)) {
                return machines.inHelper(shape, image -> {
                    var diff = new Diff(
                            from == null ? null : from.path(),
                            to.path(),
                            image.files(null, null),
                            workdir,
                            spec.paths());
                    return work.apply(diff, newer.folder());
                });
            } finally {
                AT_ONCE.release();
            }
        }
    }

    private SnapshotStore.@Nullable Held older(SandboxEntry entry, Principal caller, @Nullable String since) {
        String baseline = entry.record().baseline();
        return since != null ? snapshots.hold(caller, since) : baseline == null ? null : snapshots.hold(baseline);
    }

    private SnapshotStore.Held newer(SandboxEntry entry, Principal caller, @Nullable String until) {
        if (until == null) {
            return captures.now(entry, caller, "sandbox.diff");
        }
        String id = snapshots.find(caller, until).id();
        audit.record(caller, "sandbox.diff", entry.id(), id);
        return snapshots.hold(caller, until);
    }
}
