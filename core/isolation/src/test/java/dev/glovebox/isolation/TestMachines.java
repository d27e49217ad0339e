package dev.glovebox.isolation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Progress;
import dev.glovebox.api.Sizes;
import dev.glovebox.channel.Guest;
import dev.glovebox.channel.GuestSetup;
import dev.glovebox.isolation.assets.Assets;
import dev.glovebox.isolation.backends.Backends;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Real machines of one level, which end when this is closed. */
public final class TestMachines implements AutoCloseable {
    public static final long MEMORY = 256 * Sizes.MIB;
    public static final long DISK = 64 * Sizes.MIB;
    public static final int PROCESSES = 64;

    /** Shared by the tests of a build, so that a template boots once. */
    private static final Path SHARED = Path.of("target", "machines").toAbsolutePath();

    private final Backend backend;
    private final EngineAssets engineAssets;
    private final Asset image;
    private final Path folder;
    private final List<Running> started = new ArrayList<>();

    /** A machine, and a session with its agent. */
    public record Running(MachineSpec spec, Machine machine, Guest guest) {
        /** Runs a script as root, and gives what it printed. It must succeed. */
        public String sh(String script) {
            Result result = run("root", script);
            assertThat(result.exit().code()).as(result.output()).isZero();
            return result.output();
        }

        public Result run(String user, String script) {
            var output = new ByteArrayOutputStream();
            try (Command command = guest.start(
                    CommandSpec.of("sh", "-ec", "exec 2>&1; " + script).withUser(user))) {
                while (true) {
                    CommandEvent event = command.next();
                    if (event instanceof CommandEvent.Stdout(byte[] bytes)) {
                        output.writeBytes(bytes);
                    } else if (event instanceof CommandEvent.Ended(Exit exit)) {
                        return new Result(
                                exit, output.toString(StandardCharsets.UTF_8).strip());
                    }
                }
            }
        }

        public void hangUp() {
            guest.close(new GloveboxException(ErrorCode.CONFLICT, "The test has hung up."));
        }
    }

    public record Result(Exit exit, String output) {}

    public TestMachines(Backend backend, EngineAssets engineAssets, Asset image, Path folder) {
        this.backend = backend;
        this.engineAssets = engineAssets;
        this.image = image;
        this.folder = folder;
    }

    /** The levels that this host can run. {@code -Dglovebox.test.levels=gvisor} narrows them. */
    public static Stream<Isolation> levels() {
        return Isolation.parseList(System.getProperty("glovebox.test.levels", "gvisor,emulated,microvm")).stream()
                .filter(level ->
                        level != Isolation.MICROVM || Assets.obstacle(level).isEmpty());
    }

    public static TestMachines of(Isolation level, Path folder) {
        return new TestMachines(Shared.BACKENDS.of(level), engineAssets(level), baseImage(), folder);
    }

    public static EngineAssets engineAssets(Isolation level) {
        return Shared.ASSETS.engineAssets(level, Progress.NONE);
    }

    public static Asset baseImage() {
        return Shared.ASSETS.builtInImage("base", Progress.NONE);
    }

    public Backend backend() {
        return backend;
    }

    public Path volume(long size) {
        Path storage = folder.resolve(Ids.next());
        backend.createVolume(engineAssets, storage, size);
        return storage;
    }

    public MachineSpec spec(MachineSpec.Mount... mounts) {
        String id = Ids.next();
        return new MachineSpec(id, folder.resolve(id), engineAssets, image, 1, MEMORY, DISK, List.of(mounts));
    }

    public Running start(MachineSpec.Mount... mounts) {
        MachineSpec spec = spec(mounts);
        return attach(spec, backend.start(spec, Progress.NONE), false);
    }

    public Path capture(Running running) throws IOException {
        Path capture = Files.createDirectory(folder.resolve(Ids.next()));
        running.guest().beforeCapture();
        try {
            running.machine().capture(capture);
        } finally {
            running.guest().afterCapture();
        }
        return capture;
    }

    public Running restore(Path capture, MachineSpec.Mount... mounts) {
        MachineSpec spec = spec(mounts);
        return attach(spec, backend.restore(spec, capture), true);
    }

    public Running attach(MachineSpec spec, Machine machine, boolean restored) {
        var setup = new GuestSetup(
                spec.id(),
                machine.platformSettings(),
                MEMORY,
                PROCESSES,
                restored ? GuestSetup.Memory.RESTORED : GuestSetup.Memory.LIVE,
                List.of());
        try {
            Guest guest = Guest.attach(machine.connect(), setup, (_, _, connection) -> connection.close());
            var _ = machine.ended()
                    .thenAccept(cause -> guest.close(new GloveboxException(ErrorCode.ENGINE_FAILED, cause)));
            started.add(new Running(spec, machine, guest));
            return started.getLast();
        } catch (GloveboxException e) {
            machine.destroy();
            throw new AssertionError(machine.ended().join(), e);
        }
    }

    @Override
    public void close() {
        for (Running running : started) {
            running.hangUp();
            running.machine().destroy();
        }
    }

    private static final class Shared {
        static final Assets ASSETS = Assets.open(SHARED.resolve("assets"));
        static final Backends BACKENDS = Backends.open(SHARED.resolve("cache"));
    }
}
