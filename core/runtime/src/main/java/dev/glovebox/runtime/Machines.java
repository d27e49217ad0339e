package dev.glovebox.runtime;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Progress;
import dev.glovebox.isolation.Asset;
import dev.glovebox.isolation.EngineAssets;
import dev.glovebox.isolation.Machine;
import dev.glovebox.isolation.MachineSpec;
import dev.glovebox.isolation.assets.Assets;
import dev.glovebox.isolation.backends.Backends;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts, restores and finds the machines of a home, each in a folder named for its level and id. */
final class Machines {
    private static final Logger LOG = LoggerFactory.getLogger(Machines.class);

    private final Path home;
    private final Assets assets;
    private final Backends backends;
    private final VolumeStore volumes;
    private final Semaphore standbys = new Semaphore(Runtime.getRuntime().availableProcessors());

    Machines(Path home, Assets assets, Backends backends, VolumeStore volumes) {
        this.home = home;
        this.assets = assets;
        this.backends = backends;
        this.volumes = volumes;
    }

    /** A machine, with the id under which a later daemon finds it. */
    record Started(String id, Machine machine) {}

    Started start(Shape shape, Progress progress) {
        HostCapacity.require(home);
        MachineSpec spec = spec(Ids.next(), shape);
        return new Started(spec.id(), backends.of(shape.isolation()).start(spec, progress));
    }

    Started restore(Shape shape, Path capture) {
        HostCapacity.require(home);
        MachineSpec spec = spec(Ids.next(), shape);
        return new Started(spec.id(), backends.of(shape.isolation()).restore(spec, capture));
    }

    Restorer restorer(Shape shape) {
        HostCapacity.require(home);
        MachineSpec spec = spec(Ids.next(), shape);
        return new Restorer(
                standbys,
                spec.id(),
                () -> backends.of(shape.isolation()).standBy(spec),
                capture -> restore(shape, capture));
    }

    Optional<Started> adopt(String id, Shape shape) {
        return backends.of(shape.isolation()).adopt(spec(id, shape)).map(machine -> new Started(id, machine));
    }

    void exportChanges(Shape shape, Path capture, OutputStream layer) {
        backends.of(shape.isolation()).exportChanges(spec(Ids.next(), shape), capture, layer);
    }

    /** Whether this has a volume in which only the guest's root can make files. */
    boolean onlyRootWrites(Shape shape) {
        return shape.writableVolume().isPresent()
                && !backends.of(shape.isolation()).volumesKeepOwners();
    }

    /** Lets a removal be recorded though the disk is full. */
    void makeRoom() {
        HostCapacity.makeRoom(home);
    }

    String memoryCompatibility(Isolation level) {
        return backends.of(level).memoryCompatibility();
    }

    /** Ends every machine but these. No machine may be starting. */
    void reapAllBut(Set<String> ids) {
        for (Isolation level : Isolation.values()) {
            for (Path folder : Disk.children(folder(level))) {
                if (!ids.contains(String.valueOf(folder.getFileName()))) {
                    try {
                        backends.of(level).reap(folder);
                    } catch (RuntimeException e) {
                        LOG.warn("Could not clear {}", folder, e);
                    }
                }
            }
        }
    }

    private MachineSpec spec(String id, Shape shape) {
        EngineAssets kit = new EngineAssets(
                asset(shape.engine()), shape.kernel() == null ? null : asset(shape.kernel()), asset(shape.agent()));
        Path parent = Disk.attempt("make a machine's folder", () -> Files.createDirectories(folder(shape.isolation())));
        List<MachineSpec.Mount> mounts = shape.volumes().stream()
                .map(mount -> new MachineSpec.Mount(
                        volumes.storage(mount.name(), backends.of(shape.isolation()), kit),
                        mount.path(),
                        mount.readOnly()))
                .toList();
        return new MachineSpec(
                id, parent.resolve(id), kit, asset(shape.image()), shape.cpus(), shape.memory(), shape.disk(), mounts);
    }

    private Path folder(Isolation level) {
        return home.resolve("machines").resolve(level.toString());
    }

    private Asset asset(String hash) {
        return assets.find(hash)
                .orElseThrow(() -> new GloveboxException(
                        ErrorCode.SNAPSHOT_DAMAGED,
                        "The engine, kernel, agent or image %s is missing from %s. Put it back from a backup."
                                .formatted(hash, home.resolve("store"))));
    }
}
