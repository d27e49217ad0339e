package dev.glovebox.runtime;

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
import dev.glovebox.channel.Guest;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Brings the interpreter into a guest at its first use. So it needs no more of an image than Python. */
final class Kernels {
    private static final String FOLDER = "/run/glovebox/interpreter/";
    private static final String SERVER = "glovebox_server.py";
    private static final List<String> FILES = List.of(
            SERVER,
            "glovebox_contexts.py",
            "glovebox_process.py",
            "glovebox_kernel.py",
            "glovebox_display.py",
            "glovebox_e2b.py",
            "IPython/__init__.py",
            "IPython/display.py",
            "kernel.js",
            "kernel.sh");

    private Kernels() {}

    static Duplex connect(Box box, Guest guest, CommandDefaults as) {
        try {
            return guest.connect(KernelLink.PORT);
        } catch (GloveboxException e) {
            requireClosedPort(e);
        }
        synchronized (box.codeCalls) {
            try {
                return guest.connect(KernelLink.PORT);
            } catch (GloveboxException e) {
                requireClosedPort(e);
            }
            copyIn(guest.files("0", "/"));
            start(guest, as);
            return guest.connect(KernelLink.PORT);
        }
    }

    private static void requireClosedPort(GloveboxException failure) {
        if (failure.code() != ErrorCode.PORT_CLOSED) {
            throw failure;
        }
    }

    private static void copyIn(GuestFiles files) {
        for (String name : FILES) {
            try (InputStream source = Kernels.class.getResourceAsStream("/dev/glovebox/guest/interpreter/" + name)) {
                files.write(FOLDER + name, Objects.requireNonNull(source, name));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    /** The command ends once its child listens. */
    private static void start(Guest guest, CommandDefaults as) {
        CommandSpec spec = CommandSpec.of("python3", FOLDER + SERVER, Integer.toString(KernelLink.PORT))
                .withUser(as.user())
                .withWorkdir(as.workdir())
                .withEnv(as.env());
        var watchdog = new CompletableFuture<Boolean>()
                .completeOnTimeout(true, KernelLink.PATIENCE.toSeconds(), TimeUnit.SECONDS);
        try (Command command = guest.start(spec)) {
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
        return new GloveboxException(
                ErrorCode.GUEST_FAILED,
                "The interpreter did not start in the sandbox: %s. It needs Python 3.9 or newer, which the image interpreter has."
                        .formatted(SafeText.line(cause)));
    }
}
