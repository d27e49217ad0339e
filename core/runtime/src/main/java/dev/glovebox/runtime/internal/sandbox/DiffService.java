package dev.glovebox.runtime.internal.sandbox;

import com.google.common.io.Files;
import dev.glovebox.api.Change;
import dev.glovebox.api.DiffSpec;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.api.support.Errors;
import dev.glovebox.isolation.HeapMeter;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.runtime.internal.access.RuntimeAudit;
import dev.glovebox.runtime.internal.diff.Diff;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import dev.glovebox.runtime.internal.lifecycle.SandboxRecord;
import dev.glovebox.runtime.internal.machine.MachineFactory;
import dev.glovebox.runtime.internal.machine.MachineShape;
import dev.glovebox.runtime.internal.snapshot.SnapshotLayers;
import dev.glovebox.runtime.internal.snapshot.SnapshotStore;
import dev.glovebox.runtime.internal.store.HostFiles;
import dev.glovebox.runtime.internal.store.SparseOutput;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Compares two states of a sandbox's files. Both are read from snapshots, so the guest cannot alter them. */
public final class DiffService {
    // No snapshot's name or id starts with this character.
    private static final String IMAGE = "@image";
    private static final String BASELINE = "@baseline";

    private static final String OTHER_BASELINE = """
        # This patch includes what the agent's own baseline leaves out, such as a folder that it copied in.
        # For only what it changed after that, give --since @baseline.
        """;

    /** The heap of what has a fixed bound in a diff: buffers, the image's accounts, and the way to one deep path. */
    private static final long FIXED_BYTES = 16 * Sizes.MIB;

    private static final long CHANGE_BYTES = 80;

    private final CaptureService captures;
    private final SnapshotStore snapshots;
    private final Pins pins;
    private final MachineFactory machines;
    private final Ledger ledger;
    private final RuntimeAudit audit;
    private final DiffTurns turns = new DiffTurns();

    public DiffService(
            CaptureService captures,
            SnapshotStore snapshots,
            Pins pins,
            MachineFactory machines,
            Ledger ledger,
            RuntimeAudit audit) {
        this.captures = captures;
        this.snapshots = snapshots;
        this.pins = pins;
        this.machines = machines;
        this.ledger = ledger;
        this.audit = audit;
    }

    public SnapshotInfo pin(SandboxEntry entry, Principal caller) {
        try (SnapshotStore.Held now = captures.latest(entry, caller, "sandbox.diff")) {
            pins.add(entry, caller, now.id());
            return now.record().info();
        }
    }

    /** The reader holds no turn and no snapshot, and of the heap only the list. */
    public void changes(SandboxEntry entry, Principal caller, DiffSpec spec, Consumer<Change> reader) {
        try (Charge heap = heap(caller)) {
            List<Change> changes = compare(entry, caller, spec, heap, (diff, _) -> diff.changes());
            long list = changes.stream()
                    .mapToLong(change -> CHANGE_BYTES + 2L * change.path().length())
                    .sum();
            heap.release(Math.max(0, heap.amount() - list));
            changes.forEach(reader);
        }
    }

    /** The patch goes to a file first, so that a failure never leaves half of one, and a slow reader holds up nobody. */
    public void patch(SandboxEntry entry, Principal caller, DiffSpec spec, OutputStream patch) {
        SandboxRecord record = entry.record();
        requireWorkdirOnDisk(record);
        String note = spec.since() != null || Objects.equals(record.baselineFor(caller), record.baseline())
                ? ""
                : OTHER_BASELINE;
        try (Charge disk = ledger.budgets().of(caller).charge(Resource.DISK, "This patch");
                Charge heap = heap(caller);
                FileChannel spool = compare(
                        entry, caller, spec, heap, (diff, folder) -> spool(note, diff, spec.ignored(), folder, disk))) {
            heap.release(heap.amount());
            Channels.newInputStream(spool).transferTo(patch);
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

    private FileChannel spool(String note, Diff diff, boolean withIgnored, Path folder, Charge disk) {
        return HostFiles.attempt("write the patch", () -> {
            FileChannel spool = HostFiles.openTemporary(folder);
            try (OutputStream out = SparseOutput.to(spool, bytes -> {
                machines.requireRoom(bytes);
                disk.add(bytes);
            })) {
                out.write(note.getBytes(StandardCharsets.US_ASCII));
                diff.patch(withIgnored, out);
                return spool;
            } catch (IOException | RuntimeException e) {
                spool.close();
                throw e;
            }
        });
    }

    private Charge heap(Principal caller) {
        return ledger.budgets().of(caller).charge(Resource.HEAP, "This diff");
    }

    private <T> T compare(
            SandboxEntry entry, Principal caller, DiffSpec spec, Charge heap, BiFunction<Diff, Path, T> work) {
        return turns.inTurn(caller, () -> {
            ledger.keys().requireLive(caller);
            String workdir = entry.record().defaults().workdir();
            heap.add(FIXED_BYTES);
            try (SnapshotStore.Held older = older(entry, caller, spec.since());
                    SnapshotStore.Held newer = newer(entry, caller, spec.until())) {
                MachineShape shape = newer.record().shape().withVolumes(List.of());
                if (older != null && !older.record().shape().image().equals(shape.image())) {
                    throw Errors.invalid("The two states have different images. Name snapshots of this sandbox.");
                }
                try (SnapshotLayers.Use from = older == null ? null : older.layer(caller);
                        SnapshotLayers.Use to = newer.layer(caller)) {
                    return machines.inHelper(shape, image -> {
                        Path was = from == null ? null : from.path();
                        var diff = new Diff(
                                was,
                                to.path(),
                                image.files(null, null),
                                workdir,
                                spec.paths(),
                                new HeapMeter(heap::add));
                        return work.apply(diff, newer.folder());
                    });
                }
            }
        });
    }

    /** Null for the image. */
    private SnapshotStore.@Nullable Held older(SandboxEntry entry, Principal caller, @Nullable String since) {
        return switch (since) {
            case null -> hold(entry.record().baselineFor(caller));
            case BASELINE -> hold(entry.record().baseline());
            case IMAGE -> null;
            default -> snapshots.hold(caller, since);
        };
    }

    private SnapshotStore.@Nullable Held hold(@Nullable String id) {
        return id == null ? null : snapshots.hold(id);
    }

    private SnapshotStore.Held newer(SandboxEntry entry, Principal caller, @Nullable String until) {
        if (until == null) {
            return captures.now(entry, caller, "sandbox.diff");
        }
        String id = until.equals(BASELINE)
                ? entry.record().baseline()
                : snapshots.find(caller, until).id();
        if (id == null) {
            throw Errors.invalid(
                    "Sandbox %s has no baseline, so its diffs leave nothing out. Leave out --until.", entry.id());
        }
        audit.record(caller, "sandbox.diff", entry.id(), id);
        return snapshots.hold(id);
    }
}
