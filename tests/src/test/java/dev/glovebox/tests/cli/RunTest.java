package dev.glovebox.tests.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.tests.harness.Cli;
import dev.glovebox.tests.harness.OnEachLevel;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The command line as a process: its streams, exit codes, signals and terminal. */
class RunTest {
    private final TestDaemon daemon = TestDaemon.shared();

    @OnEachLevel
    void runPassesOnStreamsAndTheExitCodeAndRemovesItsSandbox(Isolation level) {
        byte[] input = {0, '\r', '\n', (byte) 0xff};

        Cli.Result result = daemon.command(
                        "run",
                        "--isolation",
                        level.toString(),
                        "--label",
                        "run=once",
                        "-i",
                        "-e",
                        "WORD=é😀",
                        "--",
                        "sh",
                        "-c",
                        "cat; echo \"$WORD $1\" >&2; exit 70",
                        "-",
                        "@file")
                .stdin(input)
                .run();

        assertThat(result.stderr()).endsWith("é😀 @file\n");
        assertThat(result.stdoutBytes()).isEqualTo(input);
        assertThat(result.code()).isEqualTo(70);
        assertThat(daemon.client().sandboxes().list(Map.of("run", "once"))).isEmpty();
    }

    @Test
    void aTimeoutAndAProgramThatCannotStartHaveTheirOwnCodes() {
        String id = daemon.sandbox(Isolation.GVISOR).id();

        Cli.Result late = daemon.cli("exec", id, "--timeout", "200ms", "--", "sleep", "600");
        Cli.Result missing = daemon.cli("exec", id, "--", "no-such-program");
        Cli.Result plain = daemon.cli("exec", id, "--", "/etc/passwd");

        assertThat(List.of(late.code(), missing.code(), plain.code())).containsExactly(124, 127, 126);
        assertThat(late.stderr()).contains("timed out");
        assertThat(missing.stderr()).contains("no-such-program");
    }

    @Test
    void copyMakesAFolderTheWorkingDirectory(@TempDir Path project) throws IOException {
        Files.writeString(project.resolve(".gitignore"), "*.log\r\n");
        Files.writeString(project.resolve("kept.txt"), "");
        Files.writeString(project.resolve("left.log"), "");

        assertThat(daemon.command("run", "--isolation", "gvisor", "--copy", ".", "--", "sh", "-c", "touch new; ls")
                        .in(project)
                        .run()
                        .ok())
                .isEqualTo("kept.txt\nnew");
        assertThat(project.resolve("new")).doesNotExist();
    }

    @Test
    void copyRunsNothingIfGitsListingFails(@TempDir Path project, @TempDir Path bin) throws IOException {
        Files.writeString(project.resolve(".gitignore"), ".env\n");
        // From check-ignore, 1 only means that nothing matched.
        Path git = Files.writeString(bin.resolve("git"), "#!/bin/sh\ncase $* in *ls-files*) exit 1 ;; esac\n");
        assertThat(git.toFile().setExecutable(true)).isTrue();

        Cli.Result result = daemon.command("run", "--isolation", "gvisor", "--copy", ".", "--", "echo", "ran")
                .env("PATH", bin + ":" + System.getenv("PATH"))
                .in(project)
                .run();

        assertThat(result.refusal()).contains("git cannot tell");
        assertThat(result.stdout()).isEmpty();
    }

    @Test
    void aRunThatIsKilledLosesItsSandbox() throws IOException {
        Process run = daemon.command(
                        "run", "--isolation", "gvisor", "--label", "run=killed", "--", "sh", "-c", "echo up; sleep 600")
                .start();
        try {
            assertThat(run.inputReader(UTF_8).readLine()).isEqualTo("up");
            assertThat(daemon.client().sandboxes().list(Map.of("run", "killed")))
                    .hasSize(1);
        } finally {
            run.destroyForcibly();
        }

        await().atMost(TestDaemon.PATIENCE)
                .until(() -> daemon.client()
                        .sandboxes()
                        .list(Map.of("run", "killed"))
                        .isEmpty());
    }

    @OnEachLevel
    void ctrlCAndResizesOfATerminalReachTheGuest(Isolation level, @TempDir Path folder) throws Exception {
        // Not a shell with traps: bash loses a SIGINT that arrives just as a child of it ends.
        String guest = """
                import os, signal, sys
                wanted = {signal.SIGWINCH, signal.SIGINT}
                signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
                print("up")
                while signal.sigwait(wanted) == signal.SIGWINCH:
                    print(*reversed(os.get_terminal_size()))
                print("interrupted")
                sys.exit(7)
                """;
        ProcessBuilder builder = daemon.command("exec", daemon.sandbox(level).id(), "-it", "--", "python3", "-c", guest)
                .processBuilder();
        String line = builder.command().stream()
                .map(word -> "'" + word.replace("'", "'\\''") + "'")
                .collect(Collectors.joining(" "));
        Process terminal = builder.command("script", "-qec", "stty rows 24 cols 80; tty; exec " + line, folder + "/log")
                .redirectErrorStream(true)
                .start();
        try {
            BufferedReader screen = terminal.inputReader(UTF_8);
            String device = screen.readLine().strip();
            readUntil(screen, "up");

            assertThat(new ProcessBuilder("stty", "-F", device, "rows", "31", "cols", "97")
                            .start()
                            .waitFor())
                    .isZero();
            readUntil(screen, "31 97");
            terminal.getOutputStream().write(3);
            terminal.getOutputStream().flush();
            readUntil(screen, "interrupted");

            assertThat(terminal.waitFor()).isEqualTo(7);
        } finally {
            terminal.descendants().forEach(ProcessHandle::destroyForcibly);
            terminal.destroyForcibly();
        }
    }

    @Test
    void aSignalToTheCommandLineReachesTheGuest() throws Exception {
        String guest = "trap 'echo terminated; exit 9' TERM; echo up; sleep 600 & wait";
        Process exec = daemon.command("exec", daemon.sandbox(Isolation.GVISOR).id(), "--", "sh", "-c", guest)
                .start();
        try {
            readUntil(exec.inputReader(UTF_8), "up");
            exec.toHandle().destroy();

            readUntil(exec.inputReader(UTF_8), "terminated");
            assertThat(exec.waitFor()).isEqualTo(9);
        } finally {
            exec.destroyForcibly();
        }
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            run --isolation gvisor --image unheard-of -- true | unheard-of
            run --isolation gvisor -u stranger -- true        | stranger
            run --isolation gvisor --frobnicate -- true       | --frobnicate
            run --isolation container -- true                 | container
            run --isolation gvisor --memory lots -- true      | lots
            run --isolation gvisor --memory 1k -- true        | too little
            run --isolation gvisor --timeout soon -- true     | soon
            exec nosuchid -- true                             | nosuchid
            """)
    void badInputGetsOneErrorThatNamesIt(String line, String named) {
        List<SandboxInfo> before = daemon.client().sandboxes().list();

        assertThat(daemon.cli(line.split(" ", -1)).refusal()).contains(named);

        assertThat(daemon.client().sandboxes().list()).hasSameSizeAs(before);
    }

    private static void readUntil(BufferedReader output, String wanted) {
        assertThat(CompletableFuture.supplyAsync(
                        () -> output.lines().anyMatch(line -> line.strip().endsWith(wanted))))
                .as("the line '%s'", wanted)
                .succeedsWithin(TestDaemon.PATIENCE)
                .isEqualTo(true);
    }
}
