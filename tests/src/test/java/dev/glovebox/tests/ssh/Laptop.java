package dev.glovebox.tests.ssh;

import static dev.glovebox.tests.harness.TestDaemon.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.tests.harness.Cli;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** A user's home in which `glovebox ssh-config` has run. Its programs get none of Glovebox's variables, as an editor's. */
final class Laptop {
    final Path home;
    final Map<String, String> environment = new HashMap<>();

    /** {@code variables} are those of the shell that ran ssh-config, and {@code config} is what the user had before. */
    Laptop(Path home, TestDaemon daemon, Map<String, String> variables, String config) throws IOException {
        this.home = home;
        Path bin = Files.createDirectories(home.resolve("bin"));
        Path launcher =
                Files.createDirectories(home.resolve("it's 100%h $HOME")).resolve("glovebox");
        List<String> java = daemon.command().processBuilder().command();
        script(
                launcher,
                "LC_ALL=C.UTF-8 exec %s \"-Dglovebox.launcher=$0\" %s"
                        .formatted(quoted(java.subList(0, 1)), quoted(java.subList(1, java.size()))));
        // OpenSSH finds its user's configuration by the password file, and not by HOME.
        for (String program : List.of("ssh", "scp", "sftp")) {
            script(bin.resolve(program), "exec /usr/bin/" + program + " -F \"$HOME/.ssh/config\"");
        }
        Files.writeString(Files.createDirectories(home.resolve(".ssh")).resolve("config"), config);
        environment.putAll(Map.of("HOME", home.toString(), "PATH", bin + ":/usr/bin:/bin", "LC_ALL", "C.UTF-8"));
        environment.putAll(variables);
        run(quoted(List.of(launcher.toString(), "ssh-config"))).ok();
        environment.keySet().removeAll(variables.keySet());
    }

    private static void script(Path file, String line) throws IOException {
        Files.writeString(file, "#!/bin/sh\n" + line + " \"$@\"\n");
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwx------"));
    }

    private static String quoted(List<String> words) {
        return words.stream()
                .map(word -> "'" + word.replace("'", "'\\''") + "'")
                .collect(Collectors.joining(" "));
    }

    private ProcessBuilder shell(String script) {
        var builder = new ProcessBuilder("bash", "-c", script).directory(home.toFile());
        builder.environment().clear();
        builder.environment().putAll(environment);
        return builder;
    }

    /** Starts one program, with pipes. The caller ends it. */
    Process start(String line) throws IOException {
        return shell("exec " + line).start();
    }

    /** Runs a script with no input. */
    Cli.Result run(String script) {
        try {
            Path out = Files.createTempFile(home, "out", null);
            Path err = Files.createTempFile(home, "err", null);
            Process process = shell(script)
                    .redirectOutput(out.toFile())
                    .redirectError(err.toFile())
                    .start();
            process.getOutputStream().close();
            try {
                assertThat(process.onExit()).as(script).succeedsWithin(PATIENCE);
            } finally {
                process.descendants().forEach(ProcessHandle::destroy);
                process.destroy();
            }
            return new Cli.Result(
                    process.exitValue(), Files.readAllBytes(out), new String(Files.readAllBytes(err), UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
