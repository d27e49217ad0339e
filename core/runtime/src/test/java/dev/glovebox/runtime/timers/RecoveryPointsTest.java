package dev.glovebox.runtime.timers;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.runtime.fake.Calls.read;
import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Calls.start;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.Command;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.OnExpiry;
import dev.glovebox.api.SandboxState;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeMachine;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Operation;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RecoveryPointsTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox sandbox = fake.create(spec());
    private final FakeMachine machine = fake.host().machineOf(sandbox.id());

    private void pass(int seconds) {
        pass(seconds, _ -> {});
    }

    /** Time passes in steps of five seconds, with enough ticks for each timer to have its turn. */
    private void pass(int seconds, IntConsumer beforeEachStep) {
        for (int passed = 0; passed < seconds; passed += 5) {
            beforeEachStep.accept(passed);
            fake.advance(ofSeconds(5));
            fake.tick();
            fake.tick();
        }
    }

    private int captures() {
        return fake.hooks().count(Operation.CAPTURE);
    }

    private String afterCrash(String path) {
        fake.killEngine(sandbox, "it crashed");
        sandbox.resume();
        return read(sandbox, path);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aChangedSandboxIsSavedOnceWithinAMinuteOfQuietAndKeepsOnePoint(boolean withServer) {
        if (withServer) {
            start(sandbox, CommandSpec.of("sleep"));
        }
        write(sandbox, "note", "first");
        pass(45);
        write(sandbox, "note", "second");
        pass(45);
        assertThat(captures()).isEqualTo(2);
        pass(600);

        assertThat(captures()).isEqualTo(2);
        assertThat(fake.snapshotFolders()).hasSize(1);
        assertThat(fake.snapshots()).isEmpty();
        assertThat(afterCrash("note")).isEqualTo("second");
        pass(60);
        assertThat(captures()).isEqualTo(2);
        sandbox.remove();
        assertThat(fake.snapshotFolders()).isEmpty();
    }

    @Test
    void anUnchangedSandboxIsNeitherCapturedNorWokenAlsoByTheNextDaemon() {
        run(sandbox, "true");
        pass(5);
        int wakes = fake.hooks().count(Operation.WAKE);
        pass(600);
        assertThat(fake.hooks().count(Operation.WAKE)).isEqualTo(wakes);

        fake.restart();
        pass(600);

        assertThat(captures()).isZero();
    }

    @Test
    void theNextDaemonSavesWhatTheLastOneHadNot() {
        write(sandbox, "note", "unsaved");
        fake.restart();

        pass(45);

        assertThat(captures()).isOne();
    }

    @Test
    void closeCallsAreLeftAloneForFourMinutes() {
        pass(235, second -> write(sandbox, "note", "at " + second));
        assertThat(captures()).isZero();

        pass(5);

        assertThat(afterCrash("note")).isEqualTo("at 230");
    }

    @Test
    void aCallThatKeepsWritingIsSavedAfterFiveMinutesAndGetsTheTimeBack() {
        Command build = sandbox.exec(CommandSpec.of("sleep").withTimeout(ofSeconds(310)));
        fake.hooks().beforeNext(Operation.CAPTURE, () -> fake.clock().advance(ofSeconds(30)));
        pass(295, second -> machine.guest().files().write("/tmp/log", "at " + second));
        assertThat(captures()).isZero();

        pass(10);

        assertThat(captures()).isOne();
        assertThat(machine.guest().processes().getFirst().isRunning()).isTrue();
        pass(5);
        assertThat(machine.guest().processes().getFirst().isRunning()).isFalse();
        build.close();
    }

    @Test
    void aGuestThatComputesIsSavedWhenItStops() {
        start(sandbox, CommandSpec.of("sleep"));
        write(sandbox, "note", "input");
        pass(120, _ -> machine.useCpu(ofSeconds(5)));
        assertThat(captures()).isZero();

        pass(45);

        assertThat(captures()).isOne();
    }

    @Test
    void aRecoveryPointDoesNotDelayAnIdlePause() {
        Sandbox idle = fake.create(spec().idlePause(ofMinutes(1)));
        write(idle, "note", "kept");
        fake.hooks()
                .beforeNext(
                        Operation.CAPTURE,
                        () -> fake.host().machineOf(idle.id()).useCpu(ofMinutes(1)));
        pass(55);
        assertThat(captures()).isOne();

        pass(5);

        assertThat(idle.info().state()).isEqualTo(SandboxState.PAUSED);
    }

    @Test
    void noneIsTakenOfAVirtualMachineOrAThrowawaySandboxUntilThatIsKept() {
        sandbox.setThrowaway(true);
        write(sandbox, "note", "kept");
        write(fake.create(spec().isolation(Isolation.EMULATED)), "note", "on a disk");
        write(fake.create(fake.runtime().internal("mcp", OPERATOR), spec()), "note", "a server's");
        write(fake.create(spec().lifetime(ofMinutes(1)).onExpiry(OnExpiry.RM)), "note", "about to go");
        pass(600);
        assertThat(captures()).isZero();

        sandbox.setThrowaway(false);
        pass(5);

        assertThat(afterCrash("note")).isEqualTo("kept");
    }

    @Test
    void aGuestAgentThatCannotTellIsSavedOnceAfterEachUse() {
        machine.guest().forgetHowToTellChanges();
        write(sandbox, "note", "kept");

        pass(600);

        assertThat(captures()).isOne();
        assertThat(afterCrash("note")).isEqualTo("kept");
    }

    @Test
    void aFailureKeepsTheLastPointAndIsShownUntilOneSucceeds() {
        write(sandbox, "note", "first");
        pass(45);
        var before = fake.snapshotFolders();
        write(sandbox, "note", "second");
        fake.hooks().failNext(Operation.CAPTURE);

        pass(20);
        assertThat(sandbox.info().saveFailure()).contains("recovery point", "made CAPTURE fail");
        assertThat(fake.audit(AuditFilter.ALL.withAction("snapshot.fail"))).hasSize(1);
        assertThat(fake.snapshotFolders()).isEqualTo(before);
        pass(10);

        assertThat(sandbox.info().saveFailure()).isNull();
        assertThat(afterCrash("note")).isEqualTo("second");
    }
}
