package dev.glovebox.runtime;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.isolation.jail.Folders;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The snapshots of a home. One exists once its row is written; a folder without a row is a leftover. */
final class SnapshotStore implements Snapshots {
    private static final Logger LOG = LoggerFactory.getLogger(SnapshotStore.class);

    private final Path root;
    private final Table<SnapshotRecord> table;
    private final Manifests manifests;
    private final Registry registry;
    private final Machines machines;
    private final Trail trail;

    @GuardedBy("this")
    private final Map<String, SnapshotRecord> records = new HashMap<>();

    @GuardedBy("this")
    private final Multiset<String> holds = HashMultiset.create();

    SnapshotStore(Path home, Table<SnapshotRecord> table, Registry registry, Machines machines, Trail trail) {
        this.root =
                Disk.attempt("make the snapshots' folder", () -> Files.createDirectories(home.resolve("snapshots")));
        this.table = table;
        this.manifests = new Manifests(home.resolve("snapshots.key"));
        this.registry = registry;
        this.machines = machines;
        this.trail = trail;
        table.all().forEach(record -> records.put(record.id(), record));
    }

    /** Keeps a snapshot's files until it is closed. */
    final class Held implements AutoCloseable {
        final SnapshotRecord record;

        private Held(SnapshotRecord record) {
            this.record = record;
        }

        String id() {
            return record.id();
        }

        Path folder() {
            return root.resolve(id());
        }

        Path capture() {
            return folder().resolve(Manifests.CAPTURE);
        }

        Manifest verify() {
            return manifests.verify(folder(), id());
        }

        /** The manifest, if the snapshot is whole and this host can restore its memory. */
        Manifest restorable() {
            Manifest manifest = verify();
            String here = machines.memoryCompatibility(manifest.shape().isolation());
            if (!here.equals(manifest.memoryCompatibility())) {
                throw new GloveboxException(ErrorCode.SNAPSHOT_INCOMPATIBLE, """
                        The memory in snapshot %s needs '%s', and this host has '%s'. \
                        Open its files in a fresh boot with: glovebox create --from %s --files-only""".formatted(
                                id(), manifest.memoryCompatibility(), here, id()));
            }
            return manifest;
        }

        @Override
        public void close() {
            synchronized (SnapshotStore.this) {
                holds.remove(id());
            }
            sweep();
        }
    }

    /** Makes a snapshot of what the work captures into a folder. After a failure nothing of it is left. */
    Held add(SnapshotRecord draft, Map<Integer, Duration> deadlines, Consumer<Path> capture) {
        Path folder = root.resolve(draft.id());
        try {
            capture.accept(
                    Disk.attempt("take a snapshot", () -> Files.createDirectories(folder.resolve(Manifests.CAPTURE))));
            String compatibility = machines.memoryCompatibility(draft.shape().isolation());
            SnapshotRecord record = Disk.attempt("take a snapshot", () -> {
                long added = 0;
                for (Manifest.Entry file :
                        manifests.seal(folder, draft, compatibility, deadlines).files()) {
                    Path path = folder.resolve(Manifests.CAPTURE).resolve(file.path());
                    added += Files.getAttribute(path, "unix:nlink").equals(1) ? Folders.allocated(path) : 0;
                }
                return draft.withSize(added);
            });
            synchronized (this) {
                requireFreeName(record.owner(), record.name());
                table.put(record.id(), record);
                records.put(record.id(), record);
                return hold(record.id());
            }
        } catch (RuntimeException e) {
            Disk.delete(folder);
            throw e;
        }
    }

    synchronized void requireFreeName(Principal owner, @Nullable String name) {
        if (name != null
                && records.values().stream()
                        .anyMatch(other ->
                                name.equals(other.name()) && other.owner().id().equals(owner.id()))) {
            throw new GloveboxException(
                    ErrorCode.ALREADY_EXISTS,
                    "A snapshot named '%s' exists. Remove it, or pick another name.".formatted(name));
        }
    }

    /** Holds a snapshot that a sandbox refers to. */
    synchronized Held hold(String id) {
        SnapshotRecord record = records.get(id);
        if (record == null) {
            throw notFound(id);
        }
        holds.add(id);
        return new Held(record);
    }

    synchronized Held hold(Principal caller, String idOrName) {
        return hold(find(caller, idOrName).id());
    }

    @GuardedBy("this")
    private SnapshotRecord find(Principal caller, String idOrName) {
        Ownership.requireUser(caller);
        SnapshotRecord record = records.get(idOrName);
        if (record != null
                && record.kind() != SnapshotRecord.Kind.REMOVED
                && Ownership.mayUse(caller, record.owner())) {
            return record;
        }
        Stream<SnapshotRecord> named = records.values().stream().filter(each -> idOrName.equals(each.name()));
        return Ownership.byName(caller, idOrName, named, SnapshotRecord::owner).orElseThrow(() -> notFound(idOrName));
    }

    private static GloveboxException notFound(String idOrName) {
        return new GloveboxException(
                ErrorCode.SNAPSHOT_NOT_FOUND,
                "There is no snapshot '%s'. List them with: glovebox snapshot ls".formatted(SafeText.line(idOrName)));
    }

    /** Oldest first, the unlisted ones too. */
    synchronized List<SnapshotRecord> all() {
        return records.values().stream()
                .sorted(Comparator.comparing(SnapshotRecord::createdAt))
                .toList();
    }

    @Override
    public List<SnapshotInfo> list(Principal caller) {
        Ownership.requireUser(caller);
        return all().stream()
                .filter(record -> record.listed() && Ownership.lists(caller, record.owner()))
                .map(SnapshotRecord::info)
                .toList();
    }

    @Override
    public synchronized SnapshotInfo get(Principal caller, String idOrName) {
        return find(caller, idOrName).info();
    }

    @Override
    public void remove(Principal caller, String idOrName) {
        try (Held held = hold(caller, idOrName)) {
            machines.makeRoom();
            trail.record(caller, "snapshot.remove", held.record.sandbox(), held.id());
            synchronized (this) {
                table.put(held.id(), held.record.removed());
                records.put(held.id(), held.record.removed());
            }
        }
    }

    /** Removes those taken before a time, but for those with a name and those of our own services. */
    void removeBefore(Instant time) {
        for (SnapshotRecord record : all()) {
            boolean spared = record.name() != null || Ownership.isInternal(record.owner());
            if (record.listed() && !spared && record.createdAt().isBefore(time)) {
                try {
                    remove(Trail.DAEMON, record.id());
                } catch (GloveboxException e) {
                    if (e.code() != ErrorCode.SNAPSHOT_NOT_FOUND) {
                        throw e;
                    }
                }
            }
        }
    }

    /** Deletes the snapshots that nobody can see and nothing refers to. */
    void sweep() {
        List<String> unused;
        synchronized (this) {
            Set<String> used =
                    registry.records().flatMap(SandboxRecord::snapshotsInUse).collect(Collectors.toSet());
            used.addAll(holds.elementSet());
            unused = records.values().stream()
                    .filter(record -> !record.listed() && !used.contains(record.id()))
                    .map(SnapshotRecord::id)
                    .toList();
            unused.forEach(records::remove);
        }
        for (String id : unused) {
            try {
                // The files go first: on a full disk that makes room for the change of the row.
                Disk.delete(root.resolve(id));
                table.delete(id);
            } catch (RuntimeException e) {
                LOG.warn("Could not delete snapshot {}; the next start will try again", id, e);
            }
        }
    }

    /** Deletes the folders of snapshots that were cut short. None may be in the making. */
    void deleteLeftovers() {
        Set<Path> known =
                all().stream().map(record -> root.resolve(record.id())).collect(Collectors.toSet());
        Disk.children(root).stream().filter(folder -> !known.contains(folder)).forEach(Disk::delete);
        sweep();
    }
}
