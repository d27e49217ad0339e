package dev.glovebox.runtime;

import dev.glovebox.isolation.assets.Assets;
import dev.glovebox.isolation.backends.Backends;
import java.nio.file.Path;

/** Gives fixtures in other packages the runtime's two methods for tests. */
public final class ManualTimers {
    private ManualTimers() {}

    public static GloveboxRuntime open(Path home, RuntimeOptions options, Path cache, Backends backends) {
        return GloveboxRuntime.openWithoutTimers(
                home, options, folder -> Assets.open(folder.resolve("store"), cache), _ -> backends);
    }

    public static void tick(GloveboxRuntime runtime) {
        runtime.tick();
    }
}
