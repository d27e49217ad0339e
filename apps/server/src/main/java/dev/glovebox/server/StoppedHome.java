package dev.glovebox.server;

import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.server.ops.Logs;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** What the command line asks of a home whose daemon does not run. The libraries log to the home, not to stdout. */
public final class StoppedHome {
    private StoppedHome() {}

    /** See {@link GloveboxRuntime#repair}. */
    public static List<String> repair(Path home) throws IOException {
        Logs.writeTo(home, new Logs.Options(false, false, false));
        return GloveboxRuntime.repair(home);
    }

    /** See {@link GloveboxRuntime#findDamage}. */
    public static List<String> findDamage(Path home) throws IOException {
        Logs.writeTo(home, new Logs.Options(false, false, false));
        return GloveboxRuntime.findDamage(home);
    }
}
