package dev.glovebox.tests.soak;

import static dev.glovebox.tests.harness.Guests.script;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Approval;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.KeySpec;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxState;
import dev.glovebox.api.Sizes;
import dev.glovebox.client.CommandResult;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import dev.glovebox.tests.harness.TestDaemon;
import dev.glovebox.tests.mcp.Peer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/**
 * One key that works in one sandbox at a time, and remembers what it was promised. A broken promise is an
 * {@link AssertionError}. A call that merely fails is a {@link RuntimeException}, which a fault may excuse.
 */
final class Agent implements AutoCloseable {
    enum Action {
        CREATE,
        EXEC,
        READ,
        REFUSED,
        APPROVE,
        DENY,
        MCP,
        PAUSE,
        SNAPSHOT,
        FORK
    }

    private static final String CURL = "curl -fsS --max-time 100 ";

    private final TestDaemon daemon;
    private final Glovebox client;
    private final Isolation level;
    private final Peer tools;
    private final Upstream upstream;
    private final Faults faults;
    private final Random random;

    private Sandbox sandbox;
    private int harmWhenWhole;
    private List<String> written = new ArrayList<>();
    private String lastApproved;

    /** What was written before the last pause or snapshot. Null while there was none. */
    private List<String> saved;

    Agent(TestDaemon daemon, Isolation level, Peer tools, Upstream upstream, Faults faults, Random random) {
        String policy = """
                isolation: [%s]
                egress:
                  - {host: site.test, upstream: '%s'}
                  - {host: site.test, paths: ['/closed/**'], deny: true}
                """.formatted(level, upstream.url());
        this.daemon = daemon;
        this.client = daemon.client(daemon.client()
                .keys()
                .create(new KeySpec(null, null, policy, null))
                .key());
        this.level = level;
        this.tools = tools;
        this.upstream = upstream;
        this.faults = faults;
        this.random = random;
    }

    Action next() {
        List<Action> all = List.of(Action.values());
        return all.get(random.nextInt(all.size()));
    }

    void perform(Action action) {
        recover();
        String path = "/" + Ids.next();
        switch (action) {
            case CREATE -> create();
            case EXEC -> write();
            case READ -> {
                upstream.permit("GET " + path);
                output(sandbox, CURL + "https://site.test" + path);
                upstream.answered("GET " + path);
            }
            case REFUSED -> refused(path);
            case APPROVE -> post(path, true);
            case DENY -> post(path, false);
            case MCP -> callTools(path);
            case PAUSE -> {
                write();
                sandbox.pause();
                saved = List.copyOf(written);
                sandbox.resume();
                check(sandbox);
            }
            case SNAPSHOT -> {
                write();
                sandbox.snapshot();
                saved = List.copyOf(written);
            }
            case FORK -> sandbox.fork(1).forEach(this::check);
        }
    }

    /** Gets the sandbox running, and removes whatever else earlier calls have made. */
    private void recover() {
        int harm = faults.enginesHarmed();
        SandboxInfo own = null;
        for (SandboxInfo info : client.sandboxes().list()) {
            if (sandbox != null && info.id().equals(sandbox.id())) {
                own = info;
            } else {
                client.sandboxes().named(info.id()).remove();
            }
        }
        client.snapshots().list().forEach(snapshot -> client.snapshots().remove(snapshot.id()));
        assertThat(own == null).as("whether the sandbox is missing").isEqualTo(sandbox == null);
        if (own != null && own.state() == SandboxState.LOST) {
            assertThat(faults.enginesHarmed())
                    .as("harm that explains: %s", own.reason())
                    .isGreaterThan(harmWhenWhole - harmWhenWhole % 2);
            written = new ArrayList<>(saved == null ? List.of() : saved);
        }
        if (own == null) {
            create();
        } else if (own.state() != SandboxState.RUNNING) {
            sandbox.resume();
            harmWhenWhole = harm;
            check(sandbox);
        }
    }

    private void create() {
        int harm = faults.enginesHarmed();
        sandbox = client.sandboxes()
                .create(TestDaemon.spec(level).cpus(1).memory(256 * Sizes.MIB).build());
        harmWhenWhole = harm;
        written = new ArrayList<>();
        saved = null;
        lastApproved = null;
    }

    private void write() {
        String line = Ids.next();
        output(sandbox, "echo %s >>log".formatted(line));
        written.add(line);
        check(sandbox);
    }

    private void check(Sandbox holder) {
        assertThat(output(holder, "test ! -e log || cat log").lines().filter(written::contains))
                .as("the acknowledged writes in %s", holder.id())
                .containsExactlyElementsOf(written);
    }

    private void refused(String path) {
        assertThat(sandbox.run(script(CURL + "https://site.test/closed" + path))
                        .exit()
                        .code())
                .isNotZero();
        if (lastApproved != null) {
            sandbox.run(script(CURL + "--max-time 2 -d once https://site.test" + lastApproved));
        }
    }

    private void post(String path, boolean approve) {
        Sandbox sender = sandbox;
        CompletableFuture<CommandResult> sent = CompletableFuture.supplyAsync(
                () -> sender.run(script(CURL + "-d once https://site.test" + path)), Thread::startVirtualThread);
        Optional<Approval> held = Optional.empty();
        while (held.isEmpty()) {
            if (sent.isDone()) {
                throw new IllegalStateException(
                        "The request was not held: " + sent.join().stderr());
            }
            LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
            held = daemon.client().approvals().pending(sender.id()).stream()
                    .filter(approval -> approval.url().endsWith(path))
                    .findFirst();
        }
        if (approve) {
            upstream.permit("POST " + path);
            lastApproved = path;
            daemon.client().approvals().approve(held.get().id(), Approval.Scope.ONCE);
            succeeded(sent.join());
            upstream.answered("POST " + path);
        } else {
            daemon.client().approvals().deny(held.get().id());
            assertThat(sent.join().exit().code()).isNotZero();
        }
    }

    private void callTools(String path) {
        upstream.permit("GET " + path);
        String answer = tools.call("granted", "url", "https://site.test" + path).toString();
        if (!answer.contains("status 200")) {
            throw new IllegalStateException("The tool failed: " + answer);
        }
        upstream.answered("GET " + path);
        tools.call("ungranted", "url", "https://site.test/ungranted" + path);
    }

    private static String output(Sandbox sandbox, String text) {
        return succeeded(sandbox.run(script(text)));
    }

    private static String succeeded(CommandResult result) {
        if (result.exit().code() != 0) {
            throw new IllegalStateException("The command ended with " + result.exit() + ": " + result.stderr());
        }
        return result.stdout();
    }

    /** Checks the promises once more, and removes all that it has. */
    @Override
    public void close() {
        try (client) {
            recover();
            check(sandbox);
            sandbox.remove();
        }
    }
}
