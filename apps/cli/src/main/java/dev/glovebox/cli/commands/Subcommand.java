package dev.glovebox.cli.commands;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.cli.terminal.Failure;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import dev.glovebox.client.wire.Home;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A command that does something. One that only groups others, such as {@code volume}, is a plain class. Throw {@link
 * GloveboxException} to fail. Leave no thread blocked in a read on return: the JVM would wait for it before it exits.
 */
public abstract class Subcommand {
    private @Nullable Glovebox glovebox;

    /** Gives the exit code. */
    public abstract int run() throws IOException;

    /** The daemon. The first call to it starts a local one that is stopped. */
    public final Glovebox glovebox() {
        if (glovebox == null) {
            var mayStart = new AtomicBoolean(true); // A daemon that ends under a command was meant to, or would again.
            glovebox = Glovebox.builder()
                    .whenStopped(() -> {
                        if (mayStart.getAndSet(false)) {
                            new DaemonStarter(home()).start();
                        }
                    })
                    .build();
        }
        return glovebox;
    }

    public final Sandbox sandbox(String idOrName) {
        return glovebox().sandboxes().named(idOrName);
    }

    public static Path home() {
        return Home.locate(System.getenv());
    }

    /** Acts on each name, also after one has failed, and gives the exit code. */
    public static int forEach(List<String> names, Consumer<String> action) {
        int code = 0;
        for (String name : names) {
            try {
                action.accept(name);
            } catch (GloveboxException e) {
                code = Failure.report(e);
            }
        }
        return code;
    }
}
