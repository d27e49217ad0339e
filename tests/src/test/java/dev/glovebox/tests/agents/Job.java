package dev.glovebox.tests.agents;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Decision;
import dev.glovebox.api.SandboxState;
import dev.glovebox.client.Sandbox;
import dev.glovebox.tests.harness.Cli;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A user's repository with a failing test, a home with nothing in it, a key, and a model for one named sandbox. */
final class Job implements AutoCloseable {
    static final String NAME = "fix";
    static final String KEY = "canary-5be1c0de5be1c0de5be1c0de";
    static final String BROKEN = "module.exports = (a, b) => a - b;\n";
    static final String FIXED = "module.exports = (a, b) => a + b;\n";

    final Program program;
    final ScriptedModel model;
    private final TestDaemon daemon;
    private final Path home;
    private final Path repository;

    Job(TestDaemon daemon, Program program, Path folder, Step... script) throws IOException, InterruptedException {
        this.daemon = daemon;
        this.program = program;
        home = Files.createDirectory(folder.resolve("home"));
        repository = Files.createDirectory(folder.resolve("repository"));
        Files.writeString(home.resolve(".gitconfig"), "[user]\nname = Ada Example\nemail = ada@example.com\n");
        Files.writeString(repository.resolve("sum.js"), BROKEN);
        Files.writeString(repository.resolve("test.js"), """
                const sum = require('./sum')(40, 2);
                console.log(`The sum is ${sum}`);
                process.exitCode = sum === 42 ? 0 : 1;
                """);
        git("init", "--quiet", "--initial-branch=main");
        git("add", ".");
        git("commit", "--quiet", "--message=Start");
        model = new ScriptedModel(script);
    }

    /** The command that starts the agent in a new sandbox. */
    Cli start(String... more) {
        return agent(Stream.concat(
                        Stream.of(program.preset(), "--isolation", "gvisor", "--model-upstream", model.url()),
                        Stream.of(more))
                .toArray(String[]::new));
    }

    /** {@code glovebox agent} with nothing but the sandbox's name and these arguments. */
    Cli agent(String... more) {
        Cli command = daemon.command(Stream.concat(Stream.of("agent", "--name", NAME), Stream.of(more))
                .toArray(String[]::new));
        asTheUser(command.processBuilder());
        return command.env(program.variable(), KEY);
    }

    Sandbox sandbox() {
        return daemon.client().sandboxes().named(NAME);
    }

    String git(String... arguments) throws IOException, InterruptedException {
        var command = new ProcessBuilder(
                Stream.concat(Stream.of("git"), Stream.of(arguments)).toList());
        asTheUser(command);
        Process git = command.redirectErrorStream(true).start();
        String output = new String(git.getInputStream().readAllBytes(), UTF_8);
        assertThat(git.waitFor()).as("git %s: %s", arguments[0], output).isZero();
        return output;
    }

    /** Asserts that the branch has just these commits, oldest first, with the fix, and that the checkout is as it was. */
    void assertArrived(String... subjects) throws IOException, InterruptedException {
        assertThat(git("log", "--reverse", "--format=%an: %s", "main..glovebox/" + NAME)
                        .lines())
                .containsExactlyElementsOf(Stream.of(subjects)
                        .map(subject -> "Ada Example: " + subject)
                        .toList());
        assertThat(git("show", "glovebox/" + NAME + ":sum.js")).isEqualTo(FIXED);
        assertThat(repository.resolve("sum.js")).hasContent(BROKEN);
        assertThat(git("status", "--porcelain", "--branch")).isEqualTo("## main\n");
    }

    /** Asserts that the model had the key each time, that nothing waits or was refused, and that the sandbox rests. */
    void assertEndedCleanly() {
        assertThat(model.turns()).isNotEmpty();
        assertThat(model.requests())
                .allSatisfy(request -> assertThat(request.headers())
                        .as(request.line())
                        .containsEntry(program.header(), program.scheme() + KEY));
        assertThat(daemon.client().approvals().pending()).isEmpty();
        assertThat(trail(Decision.DENY))
                .as("refusals")
                .allMatch(subject -> program.refusals().stream().anyMatch(subject::matches));
        assertThat(sandbox().info().state()).isEqualTo(SandboxState.PAUSED);
    }

    /** The subjects of the sandbox's records with this verdict. */
    List<String> trail(Decision verdict) {
        AuditFilter filter = AuditFilter.ALL.withSandbox(sandbox().info().id()).withVerdict(verdict);
        return daemon.client().audit().after(filter, 0, 500).records().stream()
                .map(AuditRecord::subject)
                .toList();
    }

    /** Leaves the daemon with its images, and without this job's sandbox and key. */
    @Override
    public void close() {
        model.close();
        var client = daemon.client();
        client.sandboxes()
                .list()
                .forEach(info -> client.sandboxes().named(info.id()).discard());
        client.secrets().list().forEach(secret -> client.secrets().remove(secret.name()));
    }

    /** Whoever runs the tests may have real keys and settings, and no command here may see them. */
    private void asTheUser(ProcessBuilder command) {
        Map<String, String> variables = command.directory(repository.toFile()).environment();
        variables.keySet().removeIf(name -> !name.matches("PATH|LC_ALL|GLOVEBOX_(HOME|CACHE)"));
        variables.put("HOME", home.toString());
        variables.put("GIT_CONFIG_NOSYSTEM", "1");
    }
}
