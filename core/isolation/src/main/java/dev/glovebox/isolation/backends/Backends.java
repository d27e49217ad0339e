package dev.glovebox.isolation.backends;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Isolation;
import dev.glovebox.isolation.Backend;
import dev.glovebox.isolation.gvisor.GvisorBackend;
import dev.glovebox.isolation.qemu.QemuBackend;
import java.nio.file.Path;
import java.time.Clock;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The backend of each isolation level. */
public final class Backends {
    private final Map<Isolation, Backend> byLevel = new EnumMap<>(Isolation.class);

    public Backends(List<Backend> backends) {
        backends.forEach(backend -> byLevel.put(backend.level(), backend));
    }

    /** Opens the backends. They keep what they can make again, such as booted templates, in the folder. */
    public static Backends open(Path cacheFolder) {
        return new Backends(List.of(
                new GvisorBackend(),
                new QemuBackend(Isolation.MICROVM, cacheFolder, Clock.systemUTC()),
                new QemuBackend(Isolation.EMULATED, cacheFolder, Clock.systemUTC())));
    }

    public Backend of(Isolation level) {
        Backend backend = byLevel.get(level);
        if (backend == null) {
            throw new GloveboxException(
                    ErrorCode.ISOLATION_UNAVAILABLE, "This build has no backend for " + level + ".");
        }
        return backend;
    }
}
