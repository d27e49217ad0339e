package dev.glovebox.tests.ssh;

import static dev.glovebox.tests.harness.Guests.sh;
import static dev.glovebox.tests.harness.Guests.shAsRoot;
import static dev.glovebox.tests.harness.TestDaemon.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.KeySpec;
import dev.glovebox.api.SandboxState;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import dev.glovebox.client.SshSession;
import dev.glovebox.tests.harness.Caller;
import dev.glovebox.tests.harness.Cli;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How SSH connections with a local daemon are refused and how they end. Each starts a JVM. */
@Tag("slow")
class SshEndingsTest {
    private static final TestDaemon DAEMON = TestDaemon.builder().withoutPool().start();

    @TempDir
    static Path home;

    private static Laptop laptop;

    @BeforeAll
    static void configure() throws IOException {
        laptop = new Laptop(home, DAEMON, Map.of("GLOVEBOX_HOME", DAEMON.home().toString()), "");
    }

    @AfterAll
    static void stop() {
        DAEMON.close();
    }

    private static Sandbox create(Glovebox client, String name) {
        client.sandboxes().create(TestDaemon.spec(Isolation.GVISOR).name(name).build());
        return DAEMON.client().sandboxes().get(name);
    }

    private static String refusal(Cli.Result result) {
        assertThat(result.code()).as(result.stderr()).isEqualTo(255);
        assertThat(result.stderr()).contains("glovebox: ").doesNotContain("Exception");
        return result.stderr();
    }

    private static Process connected(Laptop from, String name) throws IOException {
        Process ssh = from.start("ssh " + name + ".glovebox 'echo $$; exec sleep 600'");
        assertThat(ssh.inputReader().readLine()).matches("\\d+");
        return ssh;
    }

    private static String cutOff(Process ssh) throws IOException {
        assertThat(ssh.onExit()).succeedsWithin(PATIENCE);
        return refusal(new Cli.Result(
                ssh.exitValue(), new byte[0], new String(ssh.getErrorStream().readAllBytes(), UTF_8)));
    }

    private static List<AuditRecord> records(Sandbox sandbox, String action) {
        return DAEMON.client()
                .audit()
                .after(AuditFilter.ALL.withSandbox(sandbox.id()).withAction(action), 0, 100)
                .records();
    }

    private static String firstEnd(Sandbox sandbox) {
        await().atMost(PATIENCE).until(() -> !records(sandbox, "ssh.close").isEmpty());
        return records(sandbox, "ssh.close").getFirst().details().get("reason");
    }

    @Test
    void aPauseEndsAConnectionAndTheNextOneResumes() throws IOException {
        Sandbox sandbox = create(DAEMON.client(), "paused");
        Process ssh = connected(laptop, "paused");
        sandbox.pause();

        assertThat(cutOff(ssh)).contains("paused");
        assertThat(firstEnd(sandbox)).contains("is paused");
        Cli.Result again = laptop.run("ssh root@paused.glovebox id -un");
        assertThat(again.ok()).isEqualTo("root");
        assertThat(again.stderr()).containsOnlyOnce("\n").contains("Resumed paused");
        assertThat(sandbox.info().state()).isEqualTo(SandboxState.RUNNING);
    }

    @Test
    void anAgentsKeyReachesOnlyItsOwnSandboxesAndOnlyWhileItLasts(@TempDir Path other) throws IOException {
        String key = DAEMON.client()
                .keys()
                .create(new KeySpec("brief", null, "isolation: [gvisor]", null))
                .key();
        create(DAEMON.client(), "foreign");
        var agent = new Laptop(
                other, DAEMON, Map.of("GLOVEBOX_HOME", DAEMON.home().toString(), "GLOVEBOX_API_KEY", key), "");
        try (Glovebox client = DAEMON.client(key)) {
            Sandbox own = create(client, "own");
            Process ssh = connected(agent, "own");

            assertThat(refusal(agent.run("ssh foreign.glovebox true"))).contains("no sandbox");
            try (SshSession _ = DAEMON.client().sandboxes().openSsh("own")) {
                List<Integer> statuses = records(own, "ssh.open").stream()
                        .map(session -> new Caller(DAEMON, key)
                                .post("/api/v1/sandboxes/own/commands?ssh=" + session.seq(), "{\"argv\": [\"true\"]}")
                                .statusCode())
                        .toList();
                assertThat(statuses)
                        .as("a command in the key's session, and in the operator's")
                        .containsExactly(200, 404);
            }
            DAEMON.client().keys().remove("brief");
            assertThat(cutOff(ssh)).contains("key");
            await().atMost(PATIENCE)
                    .until(() -> records(own, "ssh.close").stream()
                            .anyMatch(end -> end.details().get("reason").contains("key")));
            assertThat(refusal(agent.run("ssh own.glovebox true"))).contains("key");
        }
    }

    @Test
    void sshThatIsKilledHangsUpAndSparesWhatWasSetApart() throws IOException {
        Sandbox sandbox = create(DAEMON.client(), "left");
        Process ssh =
                laptop.start("ssh -tt left.glovebox 'setsid sh -c \"echo \\$\\$; exec sleep 600\" & exec sleep 601'");
        String apart = ssh.inputReader().readLine().strip();
        ssh.destroyForcibly();

        assertThat(firstEnd(sandbox)).isEqualTo("disconnected");
        assertThat(records(sandbox, "command.end"))
                .anyMatch(end -> "129".equals(end.details().get("exit")));
        sh(sandbox, "kill " + apart);
    }

    @Test
    void whatIsMissingIsNamed() {
        shAsRoot(create(DAEMON.client(), "bare"), "rm /usr/lib/openssh/sftp-server /usr/bin/rsync");

        assertThat(laptop.run("sftp bare.glovebox").stderr()).contains("Install the package openssh-sftp-server");
        assertThat(laptop.run("rsync .ssh/config bare.glovebox:").stderr()).contains("Install the package rsync");
        assertThat(refusal(laptop.run("ssh nobody-else@bare.glovebox true"))).contains("nobody-else");
        assertThat(refusal(laptop.run("ssh -o ControlPath=c -o ControlPersist=1 unknown.glovebox true")))
                .contains("no sandbox", "unknown");
    }

    @Test
    void aKilledDaemonIsNotStartedAndTheNextRecordsTheEnd() throws IOException {
        Sandbox sandbox = create(DAEMON.client(), "orphan");
        Process ssh = connected(laptop, "orphan");
        DAEMON.kill();
        try {
            assertThat(cutOff(ssh)).contains("daemon");
            assertThat(refusal(laptop.run("ssh orphan.glovebox true"))).contains("No daemon runs");
        } finally {
            DAEMON.serve();
        }
        assertThat(firstEnd(sandbox)).isEqualTo("The daemon ended.");
    }
}
