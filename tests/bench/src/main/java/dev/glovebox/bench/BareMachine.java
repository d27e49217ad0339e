package dev.glovebox.bench;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Progress;
import dev.glovebox.api.Sizes;
import dev.glovebox.channel.Guest;
import dev.glovebox.channel.GuestSetup;
import dev.glovebox.isolation.Asset;
import dev.glovebox.isolation.Backend;
import dev.glovebox.isolation.EngineAssets;
import dev.glovebox.isolation.Machine;
import dev.glovebox.isolation.MachineSpec;
import dev.glovebox.isolation.assets.Assets;
import dev.glovebox.isolation.backends.Backends;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.commons.io.file.PathUtils;

/** A jailed engine and the channel to its agent, in this process: no daemon, no database, no HTTP. */
final class BareMachine implements AutoCloseable {
    static final Path STORE = BenchHost.SCRATCH.resolve("store");
    static final long DISK = 4 * Sizes.GIB;

    private static final long MEMORY = Sizes.GIB;
    private static final int PROCESSES = 1024;

    private final Backend backend;
    private final EngineAssets engineAssets;
    private final Asset image;
    private final Machine machine;
    private final Guest guest;

    BareMachine(Isolation level) {
        Assets assets = Assets.open(STORE);
        backend = Backends.open(BenchHost.SCRATCH.resolve("templates")).of(level);
        engineAssets = assets.engineAssets(level, Progress.NONE);
        image = assets.builtInImage("base", Progress.NONE);
        machine = backend.start(newSpec(), Progress.NONE);
        var setup = new GuestSetup(
                "bare", machine.platformSettings(), MEMORY, PROCESSES, GuestSetup.Memory.LIVE, List.of());
        guest = Guest.attach(machine.connect(), setup, (_, _, connection) -> connection.close());
    }

    Guest guest() {
        return guest;
    }

    Duration saveAndRestore() throws Exception {
        Path capture = BenchHost.newFolder();
        long start = System.nanoTime();
        machine.capture(capture);
        Machine copy = backend.restore(newSpec(), capture);
        Duration taken = Row.since(start);
        copy.destroy();
        PathUtils.deleteDirectory(capture);
        return taken;
    }

    private MachineSpec newSpec() {
        String id = Ids.next();
        return new MachineSpec(id, BenchHost.SCRATCH.resolve(id), engineAssets, image, 2, MEMORY, DISK, List.of());
    }

    @Override
    public void close() {
        guest.close(new GloveboxException(ErrorCode.CONFLICT, "The row has ended."));
        machine.destroy();
    }
}
