package dev.glovebox.isolation.gvisor;

import dev.glovebox.api.Duplex;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Sizes;
import dev.glovebox.isolation.Machine;
import dev.glovebox.isolation.MachineSpec;
import dev.glovebox.isolation.Standby;
import dev.glovebox.isolation.jail.Engine;
import dev.glovebox.isolation.jail.Folders;
import dev.glovebox.isolation.jail.Jail;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** Boots or restores a machine under runsc. A failure leaves nothing behind. */
record Startup(MachineSpec spec) {
    private interface Step<T> {
        T take() throws IOException;
    }

    Machine boot() {
        return orReap(() -> {
            Engine engine = launch(Bundle.prepare(spec), Runsc.run());
            await(engine, GvisorMachine.DEADLINE, RunscErrors::ofStart);
            return new GvisorMachine(spec, engine);
        });
    }

    Machine restore(Path capture) {
        // An engine that stands by can be lent memory before it begins.
        if (SavedDisk.stateSize(capture) >= SavedDisk.LARGE_STATE) {
            return standBy().restore(capture);
        }
        return orReap(() -> {
            Engine engine = launchOn(capture, Runsc.restore());
            awaitRestore(engine, capture);
            return new GvisorMachine(spec, engine);
        });
    }

    /** The jail is given an empty folder, into which the capture's files are linked for as long as runsc reads them. */
    Standby standBy() {
        Path links = spec.folder().resolve("capture");
        Engine engine = orReap(() -> {
            Jail.own(Files.createDirectories(links));
            return launchOn(links, Runsc.restoreOnCue());
        });
        return new Standby() {
            @Override
            public Machine restore(Path capture) {
                return orReap(() -> {
                    try (DirectoryStream<Path> files = Files.newDirectoryStream(capture)) {
                        for (Path file : files) {
                            Files.createLink(links.resolve(file.getFileName()), file);
                        }
                    }
                    var machine = new GvisorMachine(spec, engine);
                    machine.loan().restore(capture, () -> {
                        cue(engine);
                        awaitRestore(engine, capture);
                    });
                    Folders.delete(links);
                    return machine;
                });
            }

            @Override
            public void cancel() {
                engine.destroy();
            }
        };
    }

    private Engine launchOn(Path capture, List<String> command) throws IOException {
        return launch(Bundle.prepare(spec).readOnly(capture, Runsc.CAPTURE), command);
    }

    private Engine launch(Jail jail, List<String> command) throws IOException {
        return jail.start(spec.folder(), VolumeGuard.around(spec, command));
    }

    private static void cue(Engine engine) {
        try (Duplex stdio = engine.stdio()) {
            stdio.output().write('\n');
        } catch (IOException e) {
            throw Jail.failure("Cannot reach the engine", e);
        }
    }

    private void awaitRestore(Engine engine, Path capture) {
        // The time grows faster than the number of files, and what could be saved must be restored.
        Duration deadline = GvisorMachine.DEADLINE.multipliedBy(1 + SavedDisk.stateSize(capture) / (256 * Sizes.MIB));
        await(engine, deadline, words -> RunscErrors.ofRestore(spec, capture, words));
    }

    private static void await(Engine engine, Duration deadline, Function<String, GloveboxException> failure) {
        int code = engine.exit()
                .completeOnTimeout(-1, deadline.toSeconds(), TimeUnit.SECONDS)
                .join();
        if (code != 0) {
            throw failure.apply(code < 0 ? "it took too long" : engine.log());
        }
    }

    private <T> T orReap(Step<T> step) {
        try {
            return step.take();
        } catch (IOException e) {
            Engine.reap(spec.folder());
            throw Jail.failure("Cannot prepare the machine's folder", e);
        } catch (RuntimeException e) {
            Engine.reap(spec.folder());
            throw e;
        }
    }
}
