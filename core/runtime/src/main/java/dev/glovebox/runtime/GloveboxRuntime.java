package dev.glovebox.runtime;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.ImageInfo;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.LevelReport;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.SandboxState;
import dev.glovebox.egress.proxy.Egress;
import dev.glovebox.isolation.Availability;
import dev.glovebox.isolation.assets.Assets;
import dev.glovebox.isolation.backends.Backends;
import dev.glovebox.isolation.jail.Folders;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.ledger.Retention;
import dev.glovebox.ledger.storage.Database;
import java.net.InetSocketAddress;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Clock;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Glovebox as a library: the sandboxes, snapshots, volumes and images of one home. One process at a time has a home
 * open. Sandboxes outlive that process, and whoever opens the home next takes them over.
 */
public final class GloveboxRuntime implements AutoCloseable {
    private static final int AT_ONCE = 2 * Runtime.getRuntime().availableProcessors();

    private final Path home;
    private final FileChannel lock;
    private final Ledger ledger;
    private final Database database;
    private final Parts parts;
    private final Retention snapshotRetention;
    private final Housekeeper housekeeper;
    private final AtomicBoolean closed = new AtomicBoolean();

    private GloveboxRuntime(Path home, FileChannel lock, RuntimeOptions options, Assets assets, Backends backends) {
        this.home = home;
        this.lock = lock;
        Clock clock = options.clock();
        ledger = Ledger.open(home, clock);
        database = Database.open(home.resolve("state.db"), "dev/glovebox/runtime/migrations");
        Egress egress = Egress.open(home.resolve("egress"), ledger, options.egress());
        Trail trail = new Trail(ledger);
        Levels levels = new Levels(assets, backends);
        Registry registry = new Registry(new Table<>(database, "sandboxes", SandboxRecord.class), clock);
        Deadlines deadlines = new Deadlines(new Table<>(database, "deadlines", Deadlines.Deadline.class), clock);
        VolumeStore volumes = new VolumeStore(home, new Table<>(database, "volumes", VolumeStore.Volume.class));
        Machines machines = new Machines(home, assets, backends, volumes);
        SnapshotStore snapshots = new SnapshotStore(
                home, new Table<>(database, "snapshots", SnapshotRecord.class), registry, machines, trail);
        Images images = new Images(
                assets,
                new Table<>(database, "images", ImageInfo.class),
                trail,
                clock,
                () -> Stream.concat(
                        registry.records().map(SandboxRecord::shape),
                        snapshots.all().stream().map(SnapshotRecord::shape)));
        Lifecycle lifecycle = new Lifecycle(registry, machines, snapshots, volumes, deadlines, egress, ledger, clock);
        Scratch scratch = new Scratch(machines);
        parts = new Parts(
                registry,
                lifecycle,
                new Captures(registry, lifecycle, snapshots, trail, clock),
                machines,
                new Pool(machines, clock, options.poolSize()),
                levels,
                images,
                snapshots,
                new Layers(machines),
                new VolumeService(volumes, levels, images, machines, trail, clock),
                deadlines,
                ledger,
                egress,
                scratch,
                trail,
                clock);
        recover(parts, volumes);
        ledger.keys().onRevoke(this::cutOff);
        snapshotRetention = new Retention(ledger.settings(), "snapshot", snapshots::removeBefore, clock);
        housekeeper = new Housekeeper(parts, snapshotRetention);
    }

    /** Opens a home, which is made if it is missing. */
    public static GloveboxRuntime open(Path home) {
        return open(home, RuntimeOptions.standard());
    }

    public static GloveboxRuntime open(Path home, RuntimeOptions options) {
        GloveboxRuntime runtime = openWithoutTimers(
                home,
                options,
                folder -> Assets.open(folder.resolve("store")),
                folder -> Backends.open(folder.resolve("cache")));
        runtime.housekeeper.start();
        return runtime;
    }

    /** Opens a home on the given engines. Timers fire only at {@link #tick}, so that a test decides when. */
    static GloveboxRuntime openWithoutTimers(
            Path home, RuntimeOptions options, Function<Path, Assets> assets, Function<Path, Backends> backends) {
        Path folder = home.toAbsolutePath().normalize();
        return Disk.attempt("open " + folder, () -> {
            Files.createDirectories(folder);
            Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwx------"));
            FileChannel lock =
                    FileChannel.open(folder.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
            try {
                if (lock.tryLock() == null) {
                    throw new OverlappingFileLockException();
                }
                HostCapacity.makeRoom(folder);
                return new GloveboxRuntime(folder, lock, options, assets.apply(folder), backends.apply(folder));
            } catch (OverlappingFileLockException e) {
                lock.close();
                throw new GloveboxException(
                        ErrorCode.CONFLICT,
                        "Another Glovebox has %s open. Stop it with 'glovebox stop', or set another GLOVEBOX_HOME."
                                .formatted(folder),
                        e);
            } catch (RuntimeException e) {
                lock.close();
                throw e;
            }
        });
    }

    /** Takes over what runs, and deletes whatever the last process was in the middle of. */
    private static void recover(Parts parts, VolumeStore volumes) {
        Registry registry = parts.registry();
        registry.records()
                .forEach(record -> volumes.claim(record.id(), record.shape().volumes()));
        Parallel.each(
                registry.boxes().stream()
                        .filter(box -> box.record.state() == SandboxState.RUNNING)
                        .toList(),
                AT_ONCE,
                parts.lifecycle()::adopt);
        parts.machines()
                .reapAllBut(registry.records()
                        .flatMap(record -> Stream.ofNullable(record.status().machine()))
                        .collect(Collectors.toSet()));
        parts.deadlines().retain(registry.records().map(SandboxRecord::id).collect(Collectors.toSet()));
        parts.snapshots().deleteLeftovers();
        volumes.deleteLeftovers();
        parts.images().collect();
    }

    /** Closes the way out of a revoked key's sandboxes. */
    private void cutOff(String key) {
        for (Box box : parts.registry().boxes()) {
            Live live = box.live;
            if (live != null && box.record.owner().id().equals(key)) {
                live.gate.setPolicies(Rules.of(ledger, box.record).judge());
            }
        }
    }

    /** Runs one due task of each sandbox, and waits for them. */
    void tick() {
        housekeeper.tick();
    }

    public Sandboxes sandboxes() {
        return new SandboxService(parts);
    }

    public Snapshots snapshots() {
        return parts.snapshots();
    }

    /** How long snapshots are kept. Those with a name are kept regardless. */
    public Retention snapshotRetention() {
        return snapshotRetention;
    }

    public Volumes volumes() {
        return parts.volumes();
    }

    public Images images() {
        return parts.images();
    }

    public ImageMaker imageMaker() {
        return new ImageMaker(parts, home);
    }

    public PolicyAdvice advice() {
        return new PolicyAdvice(parts);
    }

    public Ledger ledger() {
        return ledger;
    }

    public Path home() {
        return home;
    }

    /**
     * A principal for one of Glovebox's own services, acting for a caller. It has the operator's rights and is audited
     * under the caller's name. What it makes is listed only to itself, and its sandboxes end when the home is closed.
     */
    public Principal internal(String service, Principal caller) {
        return Ownership.internal(service, caller);
    }

    /** Tries each level afresh, and fetches its engine if need be. */
    public List<LevelReport> doctor(Progress progress) {
        return Arrays.stream(Isolation.values())
                .map(level -> {
                    Availability found = parts.levels().probe(level, progress);
                    return new LevelReport(level, found.usable(), found.detail(), found.controls());
                })
                .toList();
    }

    /** The bytes on disk, by what they are for. A file that two kinds share counts for the first. */
    public Map<String, Long> diskUse() {
        Set<Object> seen = new HashSet<>();
        Map<String, Long> use = new LinkedHashMap<>();
        use.put("images", Folders.allocated(home.resolve("store"), seen));
        use.put("templates", Folders.allocated(home.resolve("cache"), seen));
        use.put("snapshots", Folders.allocated(home.resolve("snapshots"), seen));
        use.put("sandboxes", Folders.allocated(home.resolve("machines"), seen));
        use.put("volumes", Folders.allocated(home.resolve("volumes"), seen));
        use.put("other", Folders.allocated(home, seen));
        return use;
    }

    /** Keeps guests from reaching a port that this process listens on, until the result is closed. */
    public AutoCloseable addListener(InetSocketAddress address) {
        return parts.egress().protect(address.getPort());
    }

    /** Pauses every running sandbox. One that cannot be paused runs on, and the next process takes it over. */
    public void pauseAll() {
        Parallel.each(
                parts.registry().boxes().stream()
                        .filter(box -> box.live != null && !Ownership.isInternal(box.record.owner()))
                        .toList(),
                AT_ONCE,
                box -> parts.lifecycle().pause(box, Trail.DAEMON, Status.PauseCause.SHUTDOWN));
    }

    /** Lets go of the home. Sandboxes that were not paused or removed run on, with no way out. */
    @Override
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        housekeeper.close();
        parts.pool().clear();
        var stopped = new GloveboxException(ErrorCode.DAEMON_UNREACHABLE, "Glovebox was stopped. Make the call again.");
        Parallel.each(
                List.copyOf(parts.registry().boxes()),
                AT_ONCE,
                box -> box.change(() -> {
                    if (Ownership.isInternal(box.record.owner())) {
                        parts.lifecycle().discard(box);
                    } else {
                        parts.deadlines().store(box.id());
                        Optional.ofNullable(box.live).ifPresent(live -> live.close(stopped));
                    }
                }));
        parts.egress().close();
        database.close();
        ledger.close();
        Disk.attempt("unlock " + home, () -> {
            lock.close();
            return home;
        });
    }
}
