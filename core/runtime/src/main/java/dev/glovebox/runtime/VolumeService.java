package dev.glovebox.runtime;

import dev.glovebox.api.Ids;
import dev.glovebox.api.ImageInfo;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.VolumeInfo;
import dev.glovebox.api.VolumeMount;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Clock;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What callers do with volumes. A volume's content is a guest's work, so only a guest ever opens it. */
final class VolumeService implements Volumes {
    private static final String MOUNT = "/volume";
    private static final long DEFAULT_CAPACITY = 8 * Sizes.GIB;

    private final VolumeStore store;
    private final Levels levels;
    private final Images images;
    private final Machines machines;
    private final Scratch scratch;
    private final Trail trail;
    private final Clock clock;

    /** Held while a volume moves between kinds of storage. */
    private final ReentrantLock moving = new ReentrantLock();

    VolumeService(VolumeStore store, Levels levels, Images images, Machines machines, Trail trail, Clock clock) {
        this.store = store;
        this.levels = levels;
        this.images = images;
        this.machines = machines;
        this.scratch = new Scratch(machines);
        this.trail = trail;
        this.clock = clock;
    }

    @Override
    public VolumeInfo create(Principal caller, String name, @Nullable Long size) {
        caller.requireOperator("make volumes");
        long capacity = Objects.requireNonNullElse(size, DEFAULT_CAPACITY);
        Resources.requireBetween("a volume", capacity, 16 * Sizes.MIB, 1024 * Sizes.GIB);
        trail.record(caller, "volume.create", Names.name("a volume", name));
        store.create(name, capacity, clock.instant());
        return store.info(store.get(name));
    }

    @Override
    public List<VolumeInfo> list(Principal caller) {
        caller.requireOperator("list volumes");
        return store.all().stream().map(store::info).toList();
    }

    @Override
    public long generation(String name) {
        return store.get(name).generation();
    }

    @Override
    public void importTar(Principal caller, String name, List<Isolation> accepted, InputStream tar) {
        caller.requireOperator("import into volumes");
        use(caller, "volume.import", new VolumeMount(name, MOUNT, false), accepted, shape -> unpack(shape, tar));
    }

    @Override
    public void exportTar(Principal caller, String name, List<Isolation> accepted, OutputStream tar) {
        caller.requireOperator("export volumes");
        use(
                caller,
                "volume.export",
                new VolumeMount(name, MOUNT, true),
                accepted,
                shape -> pack(shape, content -> content.transferTo(tar)));
    }

    private void use(
            Principal caller, String action, VolumeMount mount, List<Isolation> accepted, Consumer<Shape> work) {
        Isolation last = store.get(mount.name()).writtenOn();
        List<Isolation> wanted =
                !accepted.isEmpty() ? accepted : List.of(Objects.requireNonNullElse(last, Isolation.MICROVM));
        Shape shape = shape(wanted, mount);
        String user = action + " " + Ids.next();
        try {
            claim(user, shape);
            trail.record(caller, action, mount.name());
            work.accept(shape);
        } finally {
            store.release(user);
        }
    }

    @Override
    public void remove(Principal caller, String name) {
        caller.requireOperator("remove volumes");
        machines.makeRoom();
        trail.record(caller, "volume.remove", store.get(name).name());
        store.remove(name);
    }

    /** Takes a machine's mounts, and moves each volume to the kind of storage that its level needs. */
    void claim(String user, Shape shape) {
        store.claim(user, shape.volumes());
        for (VolumeMount mount : shape.volumes()) {
            moving.lock();
            try {
                VolumeStore.Volume volume = store.get(mount.name());
                if (!volume.suits(shape.isolation())) {
                    store.requireUnused(volume.name(), user, "used on " + shape.isolation());
                    move(volume.name(), Objects.requireNonNull(volume.writtenOn()), shape.isolation());
                }
            } finally {
                moving.unlock();
            }
        }
    }

    private void move(String name, Isolation from, Isolation to) {
        store.settleOn(name, from);
        Shape target = shape(List.of(to), new VolumeMount(name, MOUNT, false));
        pack(shape(List.of(from), new VolumeMount(name, MOUNT, true)), tar -> unpack(target, tar));
        store.settleOn(name, to);
    }

    private Shape shape(List<Isolation> accepted, VolumeMount mount) {
        Levels.Choice choice = levels.choose(accepted, Progress.NONE);
        ImageInfo image = images.resolve(Principal.OPERATOR, "base", Progress.NONE);
        return Shape.of(choice.level(), choice.kit(), image.name(), image.hash(), Resources.DEFAULT, List.of(mount));
    }

    private void unpack(Shape shape, InputStream tar) {
        scratch.with(shape, guest -> {
            guest.files(machines.onlyRootWrites(shape) ? "0" : "user", "/").extract(MOUNT, tar);
            guest.beforeCapture();
            return true;
        });
    }

    private interface TarReader {
        void read(InputStream tar) throws IOException;
    }

    private void pack(Shape shape, TarReader reader) {
        scratch.with(
                shape,
                guest -> Disk.attempt("read the volume", () -> {
                    try (InputStream tar = guest.files("0", "/").archive(MOUNT + "/.")) {
                        reader.read(tar);
                        return true;
                    }
                }));
    }
}
