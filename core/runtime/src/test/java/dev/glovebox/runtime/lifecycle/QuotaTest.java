package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.SandboxState.RUNNING;
import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.Checks.inBackground;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.Sizes;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Hooks;
import dev.glovebox.runtime.fake.Operation;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class QuotaTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private Principal agentWith(String limits) {
        return fake.agent("limited", "limits: {%s}".formatted(limits));
    }

    private static void assertRefused(String limit, Runnable call) {
        assertThat(failure(ErrorCode.QUOTA_EXCEEDED, call)).contains(limit);
    }

    @Test
    void aSandboxTooManyIsRefusedBeforeAnyWorkIsDoneForIt() {
        Principal agent = agentWith("running: 1, paused: 0");
        Sandbox only = fake.create(agent, spec());

        assertRefused("limits.running", () -> fake.create(agent, spec()));
        assertRefused("limits.running", () -> only.fork(1));
        assertRefused("limits.running", () -> only.fork(1, _ -> {}));
        assertRefused("limits.paused", only::pause);
        assertRefused("limits.paused", only::pauseFiles);

        assertThat(fake.hooks().count(Operation.START)).isOne();
        assertThat(fake.hooks().count(Operation.FREEZE)).isZero();
        assertThat(fake.sandboxes()).extracting(SandboxInfo::state).containsExactly(RUNNING);
        assertThat(fake.audit(AuditFilter.ALL.withKey("limited")))
                .extracting(AuditRecord::action)
                .containsExactly("sandbox.create");
    }

    @Test
    void timersCannotPileUpPausedSandboxes() {
        Principal agent = agentWith("running: 1, paused: 0");
        Sandbox first = fake.create(agent, spec().lifetime(ofSeconds(1)));
        fake.advance(ofSeconds(1));

        assertRefused("(limits.paused), and this key has 1", () -> fake.create(agent, spec()));
        first.remove();
        fake.create(agent, spec());
    }

    @Test
    void eachKeyHasItsOwnQuotaWhoeverMakesTheCall() {
        Principal agent = agentWith("running: 1");
        fake.create(spec());
        fake.create(fake.agent("other", "limits: {running: 1}"), spec());

        Sandbox only = fake.create(agent, spec());

        assertRefused("limits.running", () -> fake.sandbox(only.id()).fork(1));
    }

    @Test
    void everyWayBackToRunningNeedsRoom() {
        Principal agent = agentWith("running: 1");
        Sandbox paused = fake.create(agent, spec());
        String snapshot = paused.snapshot(null).id();
        paused.rollback(snapshot);
        paused.pause();
        Sandbox running = fake.create(agent, spec());

        assertRefused("limits.running", paused::resume);
        assertRefused("limits.running", paused::resumeFiles);
        assertRefused("limits.running", () -> paused.rollback(snapshot));
        assertRefused("limits.running", () -> fake.create(agent, spec().from(snapshot)));

        running.remove();
        assertThat(paused.resume()).isTrue();
    }

    @Test
    void wakingFromAnIdlePauseNeedsRoom() {
        Principal agent = agentWith("running: 1");
        Sandbox idle = fake.create(agent, spec().idlePause(ofMinutes(1)));
        fake.advance(ofMinutes(1));
        fake.create(agent, spec());

        assertRefused("limits.running", () -> run(idle, "true"));
    }

    @Test
    void failedAndLostSandboxesTakeNoRoom() {
        Principal agent = agentWith("running: 1");
        fake.hooks().failNext(Operation.START);
        failure(ErrorCode.ENGINE_FAILED, () -> fake.create(agent, spec()));
        Sandbox paused = fake.create(agent, spec());
        paused.pause();
        fake.hooks().failNext(Operation.RESTORE);
        failure(ErrorCode.ENGINE_FAILED, paused::resume);
        fake.killEngine(fake.create(agent, spec()), "it crashed");

        assertThat(fake.create(agent, spec()).info().state()).isEqualTo(RUNNING);
    }

    @Test
    void aSandboxThatIsStartingOrResumingTakesRoom() {
        Principal agent = agentWith("running: 1");
        Hooks.Hold start = fake.hooks().holdNext(Operation.START);
        var creating = inBackground(() -> fake.create(agent, spec()));
        start.awaitReached();
        assertRefused("limits.running", () -> fake.create(agent, spec()));
        start.close();

        Sandbox only = creating.join();
        only.pause();
        Hooks.Hold restore = fake.hooks().holdNext(Operation.RESTORE);
        var resuming = inBackground(only::resume);
        restore.awaitReached();
        assertRefused("limits.running", () -> fake.create(agent, spec()));
        restore.close();
        assertThat(resuming.join()).isTrue();
    }

    @Test
    void aSandboxThatIsBeingPausedTakesRoomAmongThePaused() {
        Principal agent = agentWith("paused: 1");
        Sandbox first = fake.create(agent, spec());
        Sandbox second = fake.create(agent, spec());
        Hooks.Hold capture = fake.hooks().holdNext(Operation.CAPTURE);
        var pausing = inBackground(first::pause);
        capture.awaitReached();

        assertRefused("limits.paused", second::pause);

        capture.close();
        assertThat(pausing.join()).isTrue();
        first.resume();
        assertThat(second.pause()).isTrue();
    }

    @Test
    void forksPastTheQuotaAreRefusedTogetherOrOneByOne() {
        Sandbox source = fake.create(agentWith("running: 3"), spec());
        assertRefused("limits.running", () -> source.fork(3));
        assertThat(fake.hooks().count(Operation.CAPTURE)).isZero();

        List<GloveboxException> failures = new CopyOnWriteArrayList<>();
        assertThat(source.fork(5, failures::add)).hasSize(2);

        assertThat(failures).hasSize(3).allMatch(failure -> failure.code() == ErrorCode.QUOTA_EXCEEDED);
        assertThat(fake.host().machines()).hasSize(3);
    }

    @Test
    void aKeysSizesAreDefaultsAndBounds() {
        Principal agent = agentWith("memory: 256MiB, disk: 1GiB, lifetime: 1h");

        Sandbox sandbox = fake.create(agent, spec());

        assertThat(sandbox.info())
                .returns(256 * Sizes.MIB, SandboxInfo::memory)
                .returns(Sizes.GIB, SandboxInfo::disk)
                .returns(fake.clock().instant().plus(ofHours(1)), SandboxInfo::expiresAt);
        assertThat(failure(ErrorCode.FORBIDDEN, () -> fake.create(agent, spec().memory(Sizes.GIB))))
                .contains("limits.memory");
        assertThat(failure(ErrorCode.FORBIDDEN, () -> fake.create(agent, spec().disk(2 * Sizes.GIB))))
                .contains("limits.disk");
        assertThat(failure(ErrorCode.FORBIDDEN, () -> fake.create(agent, spec().lifetime(ofHours(2)))))
                .contains("limits.lifetime");
        fake.clock().advance(ofMinutes(30));
        failure(ErrorCode.FORBIDDEN, () -> sandbox.extend(ofSeconds(1)));
        failure(ErrorCode.FORBIDDEN, () -> sandbox.expireAfter(ofMinutes(31)));
    }

    @Test
    void aSandboxsOwnPolicyCannotRaiseItsKeysQuota() {
        Principal agent = agentWith("running: 1");
        fake.create(agent, spec());

        assertRefused("limits.running", () -> fake.create(agent, spec().policy("limits: {running: 5}")));
    }

    @Test
    void theAuditRateRefusesBeforeACaptureAndNeverAfterIt() {
        Principal agent = agentWith("");
        Sandbox sandbox = fake.create(agent, spec());
        fake.hooks().beforeNext(Operation.FREEZE, () -> useUpAuditRate(agent));
        assertThat(sandbox.fork(1)).hasSize(1);
        int freezes = fake.hooks().count(Operation.FREEZE);

        assertRefused("audit trail", sandbox::pause);
        assertRefused("audit trail", () -> sandbox.snapshot(null));
        assertRefused("audit trail", () -> sandbox.fork(1));

        assertThat(fake.hooks().count(Operation.FREEZE)).isEqualTo(freezes);
    }

    /** A call that is admitted draws on the rate, so nothing need be written. */
    private void useUpAuditRate(Principal agent) {
        AuditEvent large = AuditEvent.of("file.read").by(agent).subject("x".repeat(16_000));
        assertRefused("This key acts", () -> {
            for (int i = 0; i < 10_000; i++) {
                var _ = fake.runtime().ledger().audit().admitCall(large);
            }
        });
    }

    @Test
    void aKeyKeepsAThousandSnapshots() {
        Principal agent = agentWith("");
        Sandbox sandbox = fake.create(agent, spec());
        sandbox.pause();
        String first = sandbox.snapshot(null).id();
        for (int more = 1; more < 1000; more++) {
            sandbox.snapshot(null);
        }

        assertRefused("1000 snapshots", () -> sandbox.snapshot(null));

        fake.create(spec()).snapshot(null);
        fake.runtime().snapshots().remove(agent, first);
        sandbox.snapshot(null);
    }
}
