package dev.glovebox.runtime;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Role;
import dev.glovebox.api.SandboxState;
import dev.glovebox.api.SnapshotInfo;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Takes the snapshots that callers and timers ask for, of running and of paused sandboxes. */
final class Captures {
    private static final int MAX_PER_KEY = 1000;

    private final Registry registry;
    private final Lifecycle lifecycle;
    private final SnapshotStore snapshots;
    private final Trail trail;
    private final Clock clock;

    Captures(Registry registry, Lifecycle lifecycle, SnapshotStore snapshots, Trail trail, Clock clock) {
        this.registry = registry;
        this.lifecycle = lifecycle;
        this.snapshots = snapshots;
        this.trail = trail;
        this.clock = clock;
    }

    /** The sandbox's present state, for a fork or a diff. A paused sandbox stays paused. */
    SnapshotStore.Held now(Box box, Principal caller, String action) {
        return box.locked(() -> {
            String id = box.record.state() == SandboxState.PAUSED ? saved(box) : Ids.next();
            trail.record(caller, action, box.id(), id);
            return box.record.state() == SandboxState.PAUSED
                    ? snapshots.hold(id)
                    : lifecycle.capture(box, id, SnapshotRecord.Kind.UNLISTED, null);
        });
    }

    SnapshotInfo take(Box box, Principal caller, SnapshotRecord.Kind kind, @Nullable String name) {
        Principal owner = box.record.owner();
        snapshots.requireFreeName(owner, name == null ? null : Names.reference("a snapshot", name));
        if (owner.role() == Role.AGENT && snapshots.list(owner).size() >= MAX_PER_KEY) {
            throw new GloveboxException(
                    ErrorCode.QUOTA_EXCEEDED,
                    "A key can keep %d snapshots. Remove one with: glovebox snapshot rm".formatted(MAX_PER_KEY));
        }
        return box.locked(() -> {
            String id = Ids.next();
            trail.record(caller, "snapshot.create", box.id(), id);
            if (box.record.state() == SandboxState.PAUSED) {
                return copy(box, id, kind, name);
            }
            try (SnapshotStore.Held snapshot = lifecycle.capture(box, id, kind, name)) {
                Status status = box.record.status();
                registry.save(box, box.record.with(status.running(Objects.requireNonNull(status.machine()), id)));
                return snapshot.record.info();
            }
        });
    }

    /** Gives a paused sandbox's saved files a second name. */
    private SnapshotInfo copy(Box box, String id, SnapshotRecord.Kind kind, @Nullable String name) {
        try (SnapshotStore.Held saved = snapshots.hold(saved(box))) {
            Manifest manifest = saved.restorable();
            SandboxRecord record = box.record;
            SnapshotRecord draft = new SnapshotRecord(
                    id, box.id(), name, record.owner(), kind, record.shape(), record.defaults(), clock.instant(), 0);
            Consumer<Path> link = folder -> manifest.files()
                    .forEach(file -> Disk.attempt("take a snapshot", () -> {
                        Path target = folder.resolve(file.path());
                        Files.createDirectories(Objects.requireNonNull(target.getParent()));
                        return Files.createLink(target, saved.capture().resolve(file.path()));
                    }));
            try (SnapshotStore.Held copy = snapshots.add(draft, manifest.deadlines(), link)) {
                return copy.record.info();
            }
        }
    }

    private static String saved(Box box) {
        return Objects.requireNonNull(box.record.status().saved());
    }

    /** Takes a timed snapshot, and removes those that are now too many. */
    void takeTimed(Box box) {
        box.snapshottedAt = clock.instant();
        take(box, Trail.DAEMON, SnapshotRecord.Kind.TIMED, null);
        snapshots.all().reversed().stream()
                .filter(record -> record.kind() == SnapshotRecord.Kind.TIMED
                        && record.sandbox().equals(box.id()))
                .skip(box.record.schedule().keepSnapshots())
                .forEach(record -> snapshots.remove(Trail.DAEMON, record.id()));
    }

    void markBaseline(Box box, Principal caller) {
        box.change(() -> {
            // Otherwise an agent could move the start of "since creation" past what it has done.
            if (caller.role() != Role.OPERATOR && box.ranCommand) {
                throw new GloveboxException(
                        ErrorCode.FORBIDDEN, "A diff's baseline can be moved only before the sandbox's first command.");
            }
            try (SnapshotStore.Held snapshot = now(box, caller, "sandbox.baseline")) {
                registry.save(box, box.record.withBaseline(snapshot.id()));
            }
        });
    }
}
