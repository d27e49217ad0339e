package dev.glovebox.runtime.timers;

import static dev.glovebox.api.SandboxState.PAUSED;
import static dev.glovebox.api.SandboxState.RUNNING;
import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Calls.start;
import static dev.glovebox.runtime.fake.Checks.eventually;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.Command;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Decision;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.ProcessInfo;
import dev.glovebox.api.SandboxState;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeMachine;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Operation;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class IdlenessTest {
    private static final Duration MINUTE = ofMinutes(1);

    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox sandbox = fake.create(spec().idlePause(MINUTE));
    private final FakeMachine machine = fake.host().machineOf(sandbox.id());

    private SandboxState stateAfter(Duration time) {
        fake.advance(time);
        return sandbox.info().state();
    }

    @Test
    void aCallWakesASandboxThatWasPausedForBeingIdle() {
        int sleeper = start(sandbox, CommandSpec.of("sleep"));

        assertThat(stateAfter(MINUTE.minusMillis(1))).isEqualTo(RUNNING);
        assertThat(stateAfter(ofMillis(1))).isEqualTo(PAUSED);
        assertThat(sandbox.info().reason()).isEqualTo("paused for being idle");

        assertThat(sandbox.processes())
                .extracting(ProcessInfo::pid, ProcessInfo::exit)
                .containsExactly(tuple(sleeper, null));
        assertThat(stateAfter(ofSeconds(59))).isEqualTo(RUNNING);
    }

    @Test
    void theTimeCountsFromTheEndOfTheLastCall() {
        Command attached = sandbox.exec(CommandSpec.of("sleep"));
        assertThat(stateAfter(ofHours(1))).isEqualTo(RUNNING);

        attached.close();

        assertThat(stateAfter(ofSeconds(59))).isEqualTo(RUNNING);
        assertThat(stateAfter(ofSeconds(1))).isEqualTo(PAUSED);
    }

    @Test
    void aGuestThatUsesMoreThanHalfACoreIsNotIdle() {
        start(sandbox, CommandSpec.of("sleep"));

        machine.useCpu(ofSeconds(31));
        assertThat(stateAfter(MINUTE)).isEqualTo(RUNNING);
        assertThat(stateAfter(ofSeconds(50))).isEqualTo(RUNNING);

        machine.useCpu(ofSeconds(5));
        assertThat(stateAfter(ofSeconds(10))).isEqualTo(PAUSED);
    }

    @Test
    void anOpenConnectionKeepsItRunning() {
        fake.host().install("upload", process -> {
            try (Duplex connection = process.dial("a.test", 80)) {
                connection
                        .output()
                        .write("POST / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 0\r\n\r\n".getBytes(UTF_8));
                return connection.input().read();
            }
        });
        sandbox.setPolicy("egress: [{host: a.test, approve: always}]");
        start(sandbox, CommandSpec.of("upload"));
        eventually(() -> assertThat(fake.audit(AuditFilter.ALL.withVerdict(Decision.ASK)))
                .isNotEmpty());

        assertThat(stateAfter(MINUTE)).isEqualTo(RUNNING);
    }

    @Test
    void aUsersPauseOfAnIdleSandboxKeepsCallsFromWakingIt() {
        fake.advance(MINUTE);

        assertThat(sandbox.pause()).isFalse();

        failure(ErrorCode.SANDBOX_PAUSED, () -> run(sandbox, "true"));
    }

    @Test
    void anEngineInWhichNothingRunsIsSuspendedUntilTheNextCall() {
        fake.advance(ofSeconds(1));
        assertThat(machine.isSuspended()).isFalse();

        assertThat(stateAfter(ofSeconds(1))).isEqualTo(RUNNING);
        assertThat(machine.isSuspended()).isTrue();

        run(sandbox, "true");
        assertThat(machine.isSuspended()).isFalse();
    }

    @Test
    void aSuspendedEngineIsWokenForACapture() {
        fake.advance(ofSeconds(2));
        sandbox.snapshot(null);
        fake.advance(ofSeconds(2));
        assertThat(machine.isSuspended()).isTrue();

        assertThat(stateAfter(MINUTE)).isEqualTo(PAUSED);
    }

    @Test
    void anEngineIsNotSuspendedWhileACommandRuns() {
        int sleeper = start(sandbox, CommandSpec.of("sleep"));
        fake.advance(ofSeconds(10));
        assertThat(machine.isSuspended()).isFalse();

        sandbox.signal(sleeper, 9);
        fake.advance(ofSeconds(10));
        assertThat(machine.isSuspended()).isTrue();
    }

    @Test
    void aCallThatComesWhileTheGuestIsAskedPreventsTheSuspension() {
        fake.hooks().beforeNext(Operation.PING, () -> run(sandbox, "true"));

        fake.advance(ofSeconds(2));

        assertThat(sandbox.processes()).hasSize(1);
        assertThat(fake.hooks().count(Operation.SUSPEND)).isZero();
    }
}
