package dev.glovebox.tests.ssh;

import static dev.glovebox.tests.harness.Guests.script;
import static dev.glovebox.tests.harness.Guests.sh;
import static dev.glovebox.tests.harness.TestDaemon.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.KeySpec;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import dev.glovebox.tests.harness.Cli;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** OpenSSH's clients and rsync, under an agent's key and through a daemon's URL. They share one connection. */
class OpenSshTest {
    private static final TestDaemon DAEMON = TestDaemon.shared();
    private static final String KEY = "ssh-editor";
    private static final String HOST = "Ssh.Box.glovebox";

    /** It answers only once its client has ended its own direction. */
    private static final String DIGEST_SERVER = """
            exec node -e "net.createServer({allowHalfOpen: true}, it => it.pipe(crypto.createHash('sha256').setEncoding('hex'))
                .pipe(it)).listen(8000, '127.0.0.1')"
            """;

    @TempDir
    static Path home;

    private static Sandbox sandbox;
    private static Laptop laptop;
    private static Process master;
    private static ServerSocketChannel canary;
    private static Process agent;
    private static int canaryPort;
    private static String digest;

    @BeforeAll
    static void connect() throws IOException {
        String key = DAEMON.client()
                .keys()
                .create(new KeySpec(KEY, null, "isolation: [gvisor]", null))
                .key();
        try (Glovebox own = DAEMON.client(key)) {
            own.sandboxes()
                    .create(TestDaemon.spec(Isolation.GVISOR).name("Ssh.Box").build());
        }
        sandbox = DAEMON.client().sandboxes().get("Ssh.Box");
        sandbox.start(script(DIGEST_SERVER));
        canary = ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        canaryPort = canary.socket().getLocalPort();

        canary.configureBlocking(false);

        laptop = new Laptop(home, DAEMON, Map.of("GLOVEBOX_URL", DAEMON.url(), "GLOVEBOX_API_KEY", key), """
                Host *
                    User somebody
                    ControlPath ~/control
                    StrictHostKeyChecking yes
                    UserKnownHostsFile ~/known_hosts
                    HostKeyAlgorithms ssh-ed25519
                    Compression yes
                    RekeyLimit 4M
                    XAuthLocation /nonexistent
                    SendEnv CANARY
                    SetEnv SET=canary
                """.replace(
                        "~", home.toString()));
        laptop.environment.putAll(Map.of(
                "CANARY",
                "canary",
                "DISPLAY",
                "127.0.0.1:" + (canaryPort - 6000),
                "SSH_AUTH_SOCK",
                home.resolve("agent").toString()));
        agent = laptop.start("ssh-agent -D -a $SSH_AUTH_SOCK");
        agent.inputReader().readLine();
        laptop.run("ssh-keygen -q -t ed25519 -N '' -C canary -f key && ssh-add key")
                .ok();
        byte[] data = new byte[3_000_000]; // More than a window.
        new Random(1).nextBytes(data);
        Files.write(home.resolve("data"), data);
        digest = laptop.run("sha256sum <data").ok();
        // Options on the command line win over the configuration, so only the server stands in their way.
        master = laptop.start("ssh -M -N -A -Y -R 7000:127.0.0.1:%d %s 2>master.log".formatted(canaryPort, HOST));
        await().atMost(PATIENCE).until(() -> Files.exists(home.resolve("control")) || !master.isAlive());
        assertThat(master.isAlive())
                .as(Files.readString(home.resolve("master.log")))
                .isTrue();
        sh(sandbox, "until (: </dev/tcp/127.0.0.1/8000); do sleep .05; done");
    }

    @AfterAll
    static void disconnect() throws IOException {
        try {
            master.destroy();
            await().atMost(PATIENCE).until(() -> !records("ssh.close").isEmpty());
            assertThat(records("ssh.close")).singleElement().satisfies(end -> {
                assertThat(end.key()).isEqualTo(KEY);
                assertThat(end.details()).containsEntry("start", session()).containsEntry("reason", "disconnected");
            });
            assertThat(home.resolve("known_hosts")).doesNotExist();
            assertThat(home.resolve("master.log")).content().doesNotContainIgnoringCase("warning: permanently");
        } finally {
            canary.close();
            agent.destroy();
            sandbox.remove();
            DAEMON.client().keys().remove(KEY);
        }
    }

    private static List<AuditRecord> records(String action) {
        return DAEMON.client()
                .audit()
                .after(AuditFilter.ALL.withSandbox(sandbox.id()).withAction(action), 0, 1000)
                .records();
    }

    private static String session() {
        return String.valueOf(records("ssh.open").getFirst().seq());
    }

    private static List<String> audited(String action) {
        String session = session();
        return records(action).stream()
                .filter(record -> session.equals(record.details().get("ssh")) && KEY.equals(record.key()))
                .map(AuditRecord::subject)
                .toList();
    }

    private static Cli.Result run(String script) {
        return laptop.run(script.replace("HOST", HOST));
    }

    @Test
    void aCommandHasItsUsersShellItsStreamsAndItsExitCode() {
        Cli.Result result = run("ssh HOST 'echo $USER $PWD $0 é; sha256sum; echo wrong >&2; exit 3' <data");

        assertThat(result.stdout()).isEqualTo("user " + sandbox.info().workdir() + " /bin/bash é\n" + digest + "\n");
        assertThat(result.stderr()).isEqualTo("wrong\n");
        assertThat(result.code()).isEqualTo(3);
        assertThat(run("ssh HOST 'kill -TERM $$'").code()).isEqualTo(143);
        assertThat(run("echo 'shopt -q login_shell && echo login' | ssh -T HOST")
                        .ok())
                .isEqualTo("login");
        assertThat(audited("command.start")).contains("/bin/bash -c 'kill -TERM $$'", "/bin/bash -l");
    }

    @Test
    void aReaderThatLeavesEndsTheCommand() {
        assertThat(run("ssh HOST yes | head -1").ok()).isEqualTo("y");
        await().atMost(PATIENCE)
                .until(() -> records("command.end").stream()
                        .anyMatch(end -> end.subject().endsWith(" yes")));
    }

    /** The dots wake ssh, which can miss a change of size that comes just before it waits. */
    @Test
    void aTerminalFollowsItsSize() {
        String shown = run("""
                cat >inner <<'END'
                stty rows 30 cols 100
                (until grep -q 'is 30 100' screen; do sleep .05; done; stty rows 40 cols 120 </dev/tty) &
                TERM=vt220 ssh -t HOST 'echo $TERM is $(stty size); until [ "$(stty size)" = "40 120" ]; do printf .; sleep .05; done; echo grown'
                END
                mkfifo keys; script -qec 'bash inner' /dev/null <>keys >screen; cat screen""").ok();

        assertThat(shown).contains("vt220 is 30 100", "grown");
    }

    @Test
    void aHangUpEndsTheCommandAndSparesWhatWasSetApart() throws IOException {
        Process ssh = laptop.start("ssh " + HOST
                + " 'setsid sh -c \"echo \\$\\$; exec sleep 600 >&- 2>&-\" & read; echo $$; exec sleep 601'");
        BufferedReader lines = ssh.inputReader();
        String apart = lines.readLine();
        ssh.getOutputStream().close();
        String own = lines.readLine();
        ssh.destroy();
        lines.close();
        // A shared connection closes the channel once it has lost its client.
        await().atMost(PATIENCE)
                .until(() -> records("command.end").stream()
                        .anyMatch(end -> own.equals(end.details().get("pid"))
                                && "129".equals(end.details().get("exit"))));

        sh(sandbox, "kill " + apart);
    }

    @Test
    void filesGoBothWays() {
        run("""
                set -e; head -c 300000 data >part
                scp part HOST:by-sftp;     scp HOST:by-sftp back;     cmp part back; rm back
                scp -O part HOST:by-scp;   scp -O HOST:by-scp back;   cmp part back; rm back
                printf 'put part put\\nrename put got\\nget got back\\n' | sftp -b - HOST; cmp part back; rm back
                mkdir tree; cp part 'tree/a b'; ln -s 'a b' tree/link
                rsync -a tree HOST:; rsync -a HOST:tree/ back; diff -r --no-dereference tree back""").ok();

        assertThat(sh(sandbox, "cmp by-sftp 'tree/a b' && sha256sum <got"))
                .isEqualTo(run("sha256sum <part").ok());
        assertThat(audited("command.start")).contains("sftp-server", "/bin/bash -c 'scp -t by-scp'");
    }

    @Test
    void forwardsReachTheGuestsLoopback() throws IOException {
        int socks;
        try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            socks = free.getLocalPort();
        }
        run("ssh -O forward -L $HOME/local:localhost:8000 -D 127.0.0.1:%d HOST".formatted(socks))
                .ok();
        byte[] data = Files.readAllBytes(home.resolve("data"));

        try (var local = SocketChannel.open(UnixDomainSocketAddress.of(home.resolve("local")))) {
            Channels.newOutputStream(local).write(data);
            local.shutdownOutput();
            assertThat(Channels.newInputStream(local)).asString(UTF_8).isEqualTo(digest.substring(0, 64));
        }
        try (var dynamic = new Socket(
                new Proxy(Proxy.Type.SOCKS, new InetSocketAddress(InetAddress.getLoopbackAddress(), socks)))) {
            dynamic.connect(InetSocketAddress.createUnresolved("localhost", 8000));
            dynamic.getOutputStream().write(data);
            dynamic.shutdownOutput();
            assertThat(dynamic.getInputStream()).asString(UTF_8).isEqualTo(digest.substring(0, 64));
        }
        assertThat(audited("ssh.forward")).contains("port 8000");
    }

    @Test
    void nothingOfTheHostIsOffered() throws IOException {
        assertThat(run("ssh -A -Y HOST 'env; ssh-add -l; (: </dev/tcp/127.0.0.1/7000) || echo closed' 2>&1")
                        .ok())
                .contains("X11 forwarding request failed", "Could not open a connection to your auth", "closed")
                .doesNotContain("canary", "DISPLAY", "SSH_AUTH_SOCK");
        assertThat(run("ssh -O forward -R 7001:127.0.0.1:%d HOST".formatted(canaryPort))
                        .stderr())
                .contains("forwarding failed");
        assertThat(run("ssh -W 127.0.0.1:%d HOST".formatted(canaryPort)).stdout())
                .isEmpty();
        assertThat(run("ssh -W other.test:8000 HOST").stdout()).isEmpty();

        assertThat(home.resolve("master.log"))
                .content()
                .contains("A reverse forward was refused", "port " + canaryPort, "A forward to other.test was refused");
        assertThat(canary.accept()).isNull();
        assertThat(run("ssh-add -l").ok()).contains("canary");
    }
}
