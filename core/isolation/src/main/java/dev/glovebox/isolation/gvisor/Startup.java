package dev.glovebox.isolation.gvisor;

import dev.glovebox.api.Duplex;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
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
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Boots or restores a machine under runsc. A failure leaves nothing behind. */
record Startup(MachineSpec spec) {
    private interface Step<T> {
        T take() throws IOException;
    }

    Machine boot() {
        return orReap(() -> await(launch(Bundle.prepare(spec), Runsc.run()), ErrorCode.ENGINE_FAILED, "start"));
    }

    Machine restore(Path capture) {
        return orReap(() -> awaitRestore(launchOn(capture, Runsc.restore())));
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
                    try (DirectoryStream<Path> files = Files.newDirectoryStream(capture);
                            Duplex stdio = engine.stdio()) {
                        for (Path file : files) {
                            Files.createLink(links.resolve(file.getFileName()), file);
                        }
                        stdio.output().write('\n');
                    }
                    Machine machine = awaitRestore(engine);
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

    private Machine awaitRestore(Engine engine) {
        return await(engine, ErrorCode.SNAPSHOT_DAMAGED, "restore the snapshot");
    }

    private Machine await(Engine engine, ErrorCode refusal, String action) {
        int code = engine.exit()
                .completeOnTimeout(-1, GvisorMachine.DEADLINE.toSeconds(), TimeUnit.SECONDS)
                .join();
        if (code != 0) {
            String words = code < 0 ? "It took too long." : engine.log();
            throw new GloveboxException(
                    words.contains("no space left on device") ? ErrorCode.DISK_FULL : refusal,
                    "gVisor could not %s: %s".formatted(action, words));
        }
        return new GvisorMachine(spec, engine);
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
