package dev.glovebox.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.tests.harness.Cli;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The checkout's own {@code ./glovebox}, which builds for real if it has to. */
@Tag("slow")
class LauncherTest {
    @TempDir
    Path folder;

    @Test
    void twoFirstRunsWorkThroughALinkAndTheNextOneBuildsNothing() throws Exception {
        Path link = Files.createSymbolicLink(
                folder.resolve("a link"), Path.of("..", "glovebox").toRealPath());
        try (TestDaemon daemon = TestDaemon.builder().stopped();
                ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            Callable<Cli.Result> run = () -> {
                Cli command = daemon.command().in(folder).env("LC_ALL", "C");
                command.processBuilder()
                        .command(
                                link.toString(),
                                "run",
                                "--isolation",
                                "microvm,gvisor",
                                "--",
                                "python3",
                                "-c",
                                "print(6*7)");
                return command.run();
            };

            for (Future<Cli.Result> first : threads.invokeAll(List.of(run, run))) {
                assertThat(first.get().ok()).isEqualTo("42");
            }
            Cli.Result next = run.call();

            assertThat(next.stdout()).isEqualTo("42\n");
            assertThat(next.stderr()).isEmpty();
        }
    }

    @Test
    void itsOwnFailureExitsWith125AndSaysWhatToDo() throws IOException {
        try (TestDaemon daemon = TestDaemon.builder().stopped()) {
            Cli command = daemon.command()
                    .env(
                            "GLOVEBOX_CACHE",
                            Files.createFile(folder.resolve("file")).toString());
            command.processBuilder()
                    .command(Path.of("..", "glovebox").toRealPath().toString(), "--version");

            assertThat(command.run().refusal()).contains("Set GLOVEBOX_CACHE");
        }
    }
}
