package dev.glovebox.runtime.timers;

import static dev.glovebox.api.SandboxState.LOST;
import static dev.glovebox.api.SandboxState.RUNNING;
import static dev.glovebox.runtime.fake.Calls.exitOf;
import static dev.glovebox.runtime.fake.Calls.start;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import dev.glovebox.api.Command;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Exit;
import dev.glovebox.api.ProcessInfo;
import dev.glovebox.api.Replay;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeGuest;
import dev.glovebox.runtime.fake.FakeProcess;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Operation;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CommandDeadlinesTest {
    private static final Duration MINUTE = ofMinutes(1);
    private static final CommandSpec SLEEP = CommandSpec.of("sleep").withTimeout(MINUTE);

    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox sandbox = fake.create(spec());

    /** Asserts that the only command of the sandbox is killed when just this much more time has passed. */
    private void assertKilledAfter(Duration time, String id) {
        FakeProcess process =
                Iterables.getOnlyElement(fake.host().machineOf(id).guest().processes());
        fake.advance(time.minusMillis(1));
        assertThat(process.isRunning()).isTrue();

        fake.advance(ofMillis(1));
        assertThat(process.isRunning()).isFalse();
        assertThat(fake.sandbox(id).processes()).extracting(ProcessInfo::exit).containsExactly(Exit.TIMED_OUT);
    }

    @Test
    void aCommandIsKilledAtItsDeadline() {
        Command command = sandbox.exec(SLEEP);

        assertKilledAfter(MINUTE, sandbox.id());

        assertThat(exitOf(command)).isEqualTo(Exit.TIMED_OUT);
        assertThat(exitOf(sandbox.attach(command.pid(), Replay.ALL))).isEqualTo(Exit.TIMED_OUT);
        assertThat(sandbox.info().state()).isEqualTo(RUNNING);
    }

    @Test
    void aCommandThatEndedInTimeKeepsItsExitThoughNobodyReadIt() {
        sandbox.signal(start(sandbox, SLEEP), 15);
        fake.advance(ofSeconds(2));
        assertThat(fake.host().machineOf(sandbox.id()).isSuspended()).isTrue();

        fake.advance(MINUTE);

        assertThat(sandbox.processes())
                .extracting(ProcessInfo::exit)
                .containsExactly(new Exit(143, Exit.Reason.SIGNALLED));
    }

    @Test
    void aDeadlineAndTheMarkOfATimeoutOutliveARestart() {
        sandbox.exec(SLEEP);

        fake.restart(() -> fake.clock().advance(ofSeconds(20)));
        assertKilledAfter(ofSeconds(40), sandbox.id());

        fake.restart();
        assertThat(fake.sandbox(sandbox.id()).processes())
                .extracting(ProcessInfo::exit)
                .containsExactly(Exit.TIMED_OUT);
    }

    @Test
    void theTimeRunsOnDuringAPause() {
        start(sandbox, SLEEP);
        sandbox.pause();
        fake.advance(ofSeconds(45));
        sandbox.resume();

        assertKilledAfter(ofSeconds(15), sandbox.id());
    }

    @Test
    void aCopyGetsTheTimeThatWasLeftAtTheSnapshot() {
        start(sandbox, SLEEP);
        fake.advance(ofSeconds(20));
        sandbox.snapshot("first");
        fake.advance(ofHours(1));

        assertKilledAfter(ofSeconds(40), fake.create(spec().from("first")).id());

        sandbox.rollback("first");
        assertKilledAfter(ofSeconds(40), sandbox.id());

        fake.killEngine(sandbox, "it crashed");
        sandbox.resume();
        assertKilledAfter(ofSeconds(40), sandbox.id());
    }

    @Test
    void aFreshBootForgetsTheDeadlinesOfTheOldProcesses() {
        int old = start(sandbox, SLEEP);
        sandbox.pauseFiles();
        sandbox.resume();
        assertThat(start(sandbox, CommandSpec.of("sleep"))).isEqualTo(old);

        fake.advance(ofHours(1));

        assertThat(sandbox.processes()).extracting(ProcessInfo::exit).containsOnlyNulls();
    }

    @Test
    void aGuestThatIgnoresTheKillForThreeMinutesIsLost() {
        Command command = sandbox.exec(SLEEP);
        fake.host().machineOf(sandbox.id()).guest().ignoreSignals();
        fake.hooks().beforeNext(Operation.SIGNAL, () -> fake.clock().advance(ofSeconds(181)));

        fake.advance(MINUTE);

        assertThat(exitOf(command)).isEqualTo(Exit.TIMED_OUT);
        assertThat(sandbox.info().state()).isEqualTo(LOST);
        assertThat(sandbox.info().reason()).contains("outlived its deadline");
        assertThat(fake.host().machines()).isEmpty();
    }

    @Test
    void aGuestThatReportsSuccessWithinTheThreeMinutesRunsOnAndTheCommandStillTimedOut() {
        Command command = sandbox.exec(SLEEP);
        FakeGuest guest = fake.host().machineOf(sandbox.id()).guest();
        guest.ignoreSignals();
        fake.hooks().beforeNext(Operation.SIGNAL, () -> {
            fake.hooks().beforeNext(Operation.PROCESSES, () -> fake.clock().advance(ofSeconds(20)));
            fake.hooks()
                    .beforeNext(
                            Operation.PROCESSES,
                            () -> guest.processes().getFirst().end(new Exit(0, Exit.Reason.EXITED)));
        });

        fake.advance(MINUTE);

        assertThat(exitOf(command)).isEqualTo(Exit.TIMED_OUT);
        assertThat(sandbox.info().state()).isEqualTo(RUNNING);
    }

    @Test
    void aDeadlineAndASnapshotHoldWhileTheSandboxHasAllTheCommandsOpenThatItMay() {
        Command late = sandbox.exec(SLEEP);
        for (int open = 1; open < 512; open++) {
            var _ = sandbox.attach(late.pid(), Replay.ALL);
        }

        var _ = sandbox.snapshot(null);
        fake.advance(MINUTE);

        assertThat(exitOf(late)).isEqualTo(Exit.TIMED_OUT);
        assertThat(sandbox.info().state()).isEqualTo(RUNNING);
    }

    @ParameterizedTest
    @EnumSource(names = {"PROCESSES", "SIGNAL"})
    void aGuestThatRefusesTheKillIsLost(Operation refused) {
        start(sandbox, SLEEP);
        fake.hooks().failNext(refused);

        fake.advance(MINUTE);

        assertThat(sandbox.info().state()).isEqualTo(LOST);
    }

    @Test
    void theWaitAfterAFailedTaskDoesNotDelayADeadline() {
        start(sandbox, SLEEP);
        fake.hooks().failNext(Operation.PING);
        fake.advance(ofSeconds(55));
        assertThat(fake.hooks().count(Operation.PING)).isOne();

        assertKilledAfter(ofSeconds(5), sandbox.id());
    }
}
