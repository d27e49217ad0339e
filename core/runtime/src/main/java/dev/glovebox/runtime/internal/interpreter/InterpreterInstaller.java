package dev.glovebox.runtime.internal.interpreter;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.GuestFiles;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.channel.Guest;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import dev.glovebox.runtime.internal.machine.ProcessDefaults;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Copies the interpreter into a guest at its first use, so that an image needs nothing but Python. */
final class InterpreterInstaller {
    private static final String FOLDER = "/run/glovebox/interpreter/";
    private static final String SERVER = "glovebox_server.py";
    private static final List<String> FILES = List.of(
            SERVER,
            "glovebox_contexts.py",
            "glovebox_process.py",
            "glovebox_kernel.py",
            "glovebox_display.py",
            "glovebox_tables.py",
            "glovebox_e2b.py",
            "glovebox_axes.py",
            "IPython/__init__.py",
            "IPython/display.py",
            "kernel.js",
            "values.js",
            "kernel.sh");

    private InterpreterInstaller() {}

    static Duplex connect(SandboxEntry entry, Guest guest, ProcessDefaults as) {
        return connectOr(guest, () -> {
            synchronized (entry.interpreterLock()) {
                return connectOr(guest, () -> {
                    copyIn(guest.files("0", "/"));
                    start(guest, as);
                    return guest.connect(InterpreterConnection.PORT);
                });
            }
        });
    }

    private static Duplex connectOr(Guest guest, Supplier<Duplex> ifPortClosed) {
        try {
            return guest.connect(InterpreterConnection.PORT);
        } catch (GloveboxException e) {
            if (e.code() != ErrorCode.PORT_CLOSED) {
                throw e;
            }
            return ifPortClosed.get();
        }
    }

    private static void copyIn(GuestFiles files) {
        FILES.forEach(name -> copy(files, "interpreter/", name));
        // Contexts are reseeded even where the user has taken the hooks off PYTHONPATH.
        copy(files, "hooks/", "glovebox_reseed.py");
    }

    private static void copy(GuestFiles files, String from, String name) {
        try (InputStream source =
                InterpreterInstaller.class.getResourceAsStream("/dev/glovebox/guest/" + from + name)) {
            files.write(FOLDER + name, Objects.requireNonNull(source, name));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The command ends once the server that it forks is listening. */
    private static void start(Guest guest, ProcessDefaults as) {
        CommandSpec spec = CommandSpec.of("python3", FOLDER + SERVER, Integer.toString(InterpreterConnection.PORT));
        var watchdog = new CompletableFuture<Boolean>()
                .completeOnTimeout(true, InterpreterConnection.PATIENCE.toSeconds(), TimeUnit.SECONDS);
        try (Command command = guest.start(as.applyTo(spec))) {
            var _ = watchdog.thenRun(() -> Thread.startVirtualThread(command::close));
            awaitSuccess(command);
        } catch (GloveboxException e) {
            if (e.code() == ErrorCode.COMMAND_NOT_FOUND) {
                throw new GloveboxException(
                        e.code(),
                        "The interpreter needs python3, which this sandbox lacks. Install it, or use the image interpreter.",
                        e);
            }
            throw watchdog.isDone() ? failed("it took too long") : e;
        } finally {
            watchdog.cancel(false);
        }
    }

    private static void awaitSuccess(Command command) {
        String said = "";
        while (true) {
            CommandEvent event = command.next();
            if (event instanceof CommandEvent.Stderr(byte[] bytes)) {
                said += new String(bytes, UTF_8);
                said = said.substring(Math.max(0, said.length() - 300));
            } else if (event instanceof CommandEvent.Ended(Exit exit)) {
                if (exit.code() != 0) {
                    throw failed("it ended with code %d, saying: %s".formatted(exit.code(), said.strip()));
                }
                return;
            }
        }
    }

    private static GloveboxException failed(String cause) {
        return Errors.guestFailed(
                "The interpreter did not start in the sandbox: %s. It needs Python 3.9 or newer, which the image interpreter has."
                        .formatted(SafeText.line(cause)));
    }
}
