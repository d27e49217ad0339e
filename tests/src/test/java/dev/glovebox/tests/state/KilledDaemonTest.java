package dev.glovebox.tests.state;

import static dev.glovebox.tests.harness.Guests.script;
import static dev.glovebox.tests.harness.Guests.sh;
import static dev.glovebox.tests.harness.TestDaemon.PATIENCE;
import static dev.glovebox.tests.harness.TestDaemon.spec;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import com.google.common.io.MoreFiles;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxState;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import dev.glovebox.tests.harness.HostProcess;
import dev.glovebox.tests.harness.OnEachLevel;
import dev.glovebox.tests.harness.TestDaemon;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.Timeout;

/**
 * Kills the daemon, its engines or both at seeded random points of each change of state, with the pool on. {@code
 * -Dglovebox.test.rounds=200} makes it a soak.
 */
class KilledDaemonTest {
    private static final long SEED = Long.getLong("glovebox.test.seed", 20261225);
    private static final Duration ROUND_LIMIT = Duration.ofMinutes(6);
    private static final int POOL = 1;

    /** The daemon's interval between recovery points, which is also more than three times its time of quiet. */
    private static final Duration INTERVAL = Duration.ofSeconds(1);

    private static final Duration FLUSH_OF_A_VM = Duration.ofSeconds(5);

    private enum Call {
        PAUSE(1.5),
        SNAPSHOT(1.2),
        FORK(4),
        CREATE(1.5),
        ROLLBACK(2),
        REMOVE(0.4),
        /** No call, for as long as files may stay unsaved in a sandbox that is quiet. */
        REST(1),
        /** The same in one that keeps writing. */
        WORK(1);

        /** Roughly how many times as long as a snapshot it takes. */
        final double length;

        Call(double length) {
            this.length = length;
        }

        boolean waits() {
            return this == REST || this == WORK;
        }
    }

    private enum Victim {
        DAEMON,
        ENGINES,
        BOTH
    }

    private final Random random = new Random(SEED);

    @OnEachLevel
    @Timeout(value = 7, unit = TimeUnit.DAYS) // Each round has a limit of its own.
    void nothingAcknowledgedIsLostAndNothingLeaks(Isolation level) {
        List<Call> calls = List.of(Call.values());
        // Emulation is slow, so unless asked it gets only the calls that capture a machine.
        int rounds = Integer.getInteger("glovebox.test.rounds", level == Isolation.EMULATED ? 3 : calls.size());
        try (TestDaemon daemon = TestDaemon.builder()
                .property("glovebox.pool", Integer.toString(POOL))
                .property("glovebox.recovery.interval", INTERVAL.toMillis() + "ms")
                .property("glovebox.recovery.quiet", INTERVAL.toMillis() / 5 + "ms")
                .start()) {
            for (int round = 0; round < rounds; round++) {
                // The two counts share no factor, so each call meets each victim.
                Call call = calls.get(round % calls.size());
                Victim turn = Victim.values()[round % Victim.values().length];
                Victim victim = call.waits() && turn == Victim.DAEMON ? Victim.ENGINES : turn;
                long start = System.nanoTime();
                assertTimeoutPreemptively(ROUND_LIMIT, () -> round(daemon, level, call, victim));
                System.out.printf(
                        "%s: round %d of %d (%s, %s) passed in %d ms%n",
                        level, round + 1, rounds, call, victim, (System.nanoTime() - start) / 1_000_000);
            }
            daemon.stop();
            assertThat(daemon.engines()).isEmpty();
            assertThat(machines(daemon, level)).isEmptyDirectory();
        }
    }

    private void round(TestDaemon daemon, Isolation level, Call call, Victim victim) throws InterruptedException {
        Glovebox client = daemon.client();
        Sandbox before = client.sandboxes().create(spec(level).build());
        sh(before, "echo old >note");
        long start = System.nanoTime();
        String snapshot = before.snapshot().id();
        Duration snapshotTook = Duration.ofNanos(System.nanoTime() - start);
        if (call == Call.WORK) {
            before.start(script("while sleep 0.05; do echo >>log; done"));
        }
        sh(before, "echo new >draft; " + (call.waits() ? "mv draft note" : "sync draft; mv draft note; sync ."));
        Instant written = Instant.now();
        if (call.waits()) {
            // The promise comes on top of the time that saving takes, which is measured on this host.
            Thread.sleep((level == Isolation.GVISOR ? INTERVAL : FLUSH_OF_A_VM).plus(snapshotTook.multipliedBy(10)));
        }

        var answer = CompletableFuture.supplyAsync(() -> make(daemon, level, call, before, snapshot));
        // The kill falls anywhere from the call's start to a little past its end, on a fast host or a slow one.
        kill(daemon, victim, Duration.ofNanos((long) (random.nextDouble() * call.length * snapshotTook.toNanos())));
        Optional<String> acknowledged =
                answer.handle((id, failure) -> Optional.ofNullable(id)).join();
        if (victim != Victim.ENGINES) {
            daemon.serve();
        }

        String as = "%s, %s with seed %d, acknowledged: %s".formatted(call, victim, SEED, acknowledged);
        boolean mayBeOld = call == Call.ROLLBACK;
        Map<String, String> notes = new HashMap<>();
        for (SandboxInfo listed : client.sandboxes().list()) {
            Sandbox sandbox = client.sandboxes().named(listed.id());
            SandboxInfo info = settled(sandbox);
            if (info.state() == SandboxState.LOST) {
                assertThat(victim).as(as + ", " + info.reason()).isNotEqualTo(Victim.DAEMON);
                boolean promised = call.waits() || (call == Call.SNAPSHOT && acknowledged.isPresent());
                mayBeOld |= info.id().equals(before.id())
                        && level == Isolation.GVISOR
                        && !promised
                        && info.recovery().filesFrom().isBefore(written);
            }
            if (call != Call.PAUSE || acknowledged.isPresent()) {
                assertThat(info.state() == SandboxState.PAUSED).as(as).isEqualTo(call == Call.PAUSE);
            }
            assertThat(sandbox.resume()).as(as).isEqualTo(info.state() != SandboxState.RUNNING);
            notes.put(info.id(), sh(sandbox, "cat note || true"));
            sandbox.remove();
        }
        for (SnapshotInfo info : client.snapshots().list()) {
            try (var copy = daemon.fresh(spec(level).from(info.id()))) {
                notes.put(info.id(), sh(copy, "cat note"));
            }
            client.snapshots().remove(info.id());
        }

        assertThat(notes.remove(snapshot)).as(as).isEqualTo("old");
        String changed = call == Call.ROLLBACK ? "old" : call == Call.REMOVE ? null : "new";
        String note = notes.remove(before.id());
        if (acknowledged.isPresent() && !"new".equals(changed)) {
            assertThat(note).as(as).isEqualTo(changed);
        } else {
            assertThat(note).as(as).isIn(changed, "new", mayBeOld ? "old" : "new");
        }
        acknowledged
                .filter(id -> !id.equals(before.id()))
                .ifPresent(id -> assertThat(notes).as(as).containsKey(id));
        assertThat(notes.values()).as(as).allMatch(other -> other.equals(call == Call.CREATE ? "" : "new"));

        soon().untilAsserted(() -> {
            assertThat(MoreFiles.listFiles(machines(daemon, level))).as(as).hasSizeLessThanOrEqualTo(POOL);
            assertThat(daemon.engines())
                    .as(as)
                    .filteredOn(HostProcess::isEngine)
                    .hasSizeLessThanOrEqualTo(POOL);
            assertThat(daemon.home().resolve("snapshots")).as(as).isEmptyDirectory();
        });
    }

    private static void kill(TestDaemon daemon, Victim victim, Duration after) throws InterruptedException {
        Thread.sleep(after);
        if (victim != Victim.ENGINES) {
            daemon.kill();
        }
        if (victim != Victim.DAEMON) {
            List<HostProcess> engines = daemon.engines();
            engines.forEach(engine -> engine.handle().destroyForcibly());
            engines.forEach(HostProcess::kill);
        }
    }

    /** The sandbox's description, once the daemon has noticed whether its engine lives. */
    private static SandboxInfo settled(Sandbox sandbox) {
        try {
            if (sandbox.info().state() == SandboxState.RUNNING) {
                sandbox.files().stat("/");
            }
        } catch (GloveboxException e) {
            assertThat(e.code()).as(e.getMessage()).isEqualTo(ErrorCode.SANDBOX_LOST);
            soon().until(() -> sandbox.info().state() == SandboxState.LOST);
        }
        return sandbox.info();
    }

    private static ConditionFactory soon() {
        return await().atMost(PATIENCE).pollDelay(Duration.ZERO).pollInterval(Duration.ofMillis(20));
    }

    private static Path machines(TestDaemon daemon, Isolation level) {
        return daemon.home().resolve("machines").resolve(level.toString());
    }

    /** Gives the id of what was made, or else the sandbox's own. */
    private static String make(TestDaemon daemon, Isolation level, Call call, Sandbox sandbox, String snapshot) {
        switch (call) {
            case CREATE -> {
                return daemon.client().sandboxes().create(spec(level).build()).id();
            }
            case SNAPSHOT -> {
                return sandbox.snapshot().id();
            }
            case FORK -> {
                return sandbox.fork(2).getLast().id();
            }
            case PAUSE -> sandbox.pause();
            case ROLLBACK -> sandbox.rollback(snapshot);
            case REMOVE -> sandbox.remove();
            case REST, WORK -> {}
        }
        return sandbox.id();
    }
}
