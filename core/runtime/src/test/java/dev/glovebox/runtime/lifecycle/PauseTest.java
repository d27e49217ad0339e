package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.SandboxState.LOST;
import static dev.glovebox.api.SandboxState.PAUSED;
import static dev.glovebox.api.SandboxState.RUNNING;
import static dev.glovebox.runtime.fake.Calls.read;
import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Calls.start;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.eventually;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.Checks.inBackground;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.ProcessInfo;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeMachine;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Hooks;
import dev.glovebox.runtime.fake.Operation;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PauseTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox sandbox = fake.create(spec());

    @BeforeEach
    void writeANote() {
        write(sandbox, "note", "kept");
    }

    @Test
    void aPausedSandboxHasNoMachineAndResumesWithItsFilesAndCommands() {
        Command waiting = sandbox.exec(CommandSpec.of("sleep"));

        assertThat(sandbox.pause()).isTrue();

        assertThat(sandbox.pause()).isFalse();
        assertThat(sandbox.info())
                .returns(PAUSED, SandboxInfo::state)
                .returns("paused on request", SandboxInfo::reason);
        assertThat(fake.host().machines()).isEmpty();
        assertThat(fake.snapshots()).isEmpty();
        failure(ErrorCode.SANDBOX_PAUSED, waiting::next);
        failure(ErrorCode.SANDBOX_PAUSED, () -> run(sandbox, "true"));

        assertThat(sandbox.resume()).isTrue();

        assertThat(sandbox.resume()).isFalse();
        assertThat(read(sandbox, "note")).isEqualTo("kept");
        assertThat(sandbox.processes())
                .extracting(ProcessInfo::pid, ProcessInfo::exit)
                .containsExactly(tuple(waiting.pid(), null));
    }

    @Test
    void onlyTheLatestPauseIsKeptOnDiskAndRemovalDeletesIt() {
        sandbox.pause();
        sandbox.resume();
        sandbox.pause();
        assertThat(fake.snapshotFolders()).hasSize(1);

        sandbox.remove();
        assertThat(fake.snapshotFolders()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"FREEZE, GUEST_FAILED", "CAPTURE, ENGINE_FAILED"})
    void aFailedPauseLeavesItRunningOnTheSameMachine(Operation failing, ErrorCode code) {
        FakeMachine machine = fake.host().machineOf(sandbox.id());
        fake.hooks().failNext(failing);

        failure(code, sandbox::pause);

        assertThat(sandbox.info().state()).isEqualTo(RUNNING);
        assertThat(fake.host().machines()).containsExactly(machine);
        assertThat(machine.guest().isFrozen()).isFalse();
        assertThat(fake.snapshotFolders()).isEmpty();
        assertThat(read(sandbox, "note")).isEqualTo("kept");
    }

    @Test
    void aGuestThatDoesNotAnswerAfterAFailedPauseIsLost() {
        fake.hooks().failNext(Operation.CAPTURE);
        fake.hooks().failNext(Operation.PREPARE);

        failure(ErrorCode.ENGINE_FAILED, sandbox::pause);

        assertThat(sandbox.info().state()).isEqualTo(LOST);
        assertThat(sandbox.info().reason()).contains("after a failed pause");
        assertThat(fake.host().machines()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"RESTORE, ENGINE_FAILED", "PREPARE, GUEST_FAILED"})
    void aFailedResumeLeavesItPaused(Operation failing, ErrorCode code) {
        sandbox.pause();
        fake.hooks().failNext(failing);

        failure(code, sandbox::resume);

        assertThat(sandbox.info().state()).isEqualTo(PAUSED);
        assertThat(fake.host().machines()).isEmpty();
        assertThat(sandbox.resume()).isTrue();
        assertThat(read(sandbox, "note")).isEqualTo("kept");
    }

    @Test
    void theSessionEndsBeforeTheCaptureSoNothingIsAcknowledgedThatTheCaptureLacks() {
        Command waiting = sandbox.exec(CommandSpec.of("sleep"));
        Hooks.Hold capture = fake.hooks().holdNext(Operation.CAPTURE);
        var pausing = inBackground(sandbox::pause);
        capture.awaitReached();

        assertThat(fake.host().machineOf(sandbox.id()).guest().isFrozen()).isTrue();
        eventually(() -> failure(ErrorCode.SANDBOX_PAUSED, () -> waiting.signal(15)));

        capture.close();
        assertThat(pausing.join()).isTrue();
    }

    @Test
    void aPauseOfTheFilesResumesInAFreshBoot() {
        start(sandbox, CommandSpec.of("sleep"));

        assertThat(sandbox.pauseFiles()).isTrue();
        assertThat(sandbox.resume()).isTrue();

        assertThat(read(sandbox, "note")).isEqualTo("kept");
        assertThat(sandbox.processes()).isEmpty();
        assertThat(sandbox.resumeFiles()).isFalse();
    }

    @ParameterizedTest
    @CsvSource({"EXPORT, ENGINE_FAILED", "START, ENGINE_FAILED", "FILES, GUEST_FAILED"})
    void aFailedFreshBootLeavesItPaused(Operation failing, ErrorCode code) {
        sandbox.pause();
        fake.hooks().failNext(failing);

        failure(code, sandbox::resumeFiles);

        assertThat(sandbox.info().state()).isEqualTo(PAUSED);
        assertThat(fake.host().machines()).isEmpty();
    }

    @Test
    void onAnotherCpuOnlyTheFilesCanBeResumed() {
        sandbox.pause();
        fake.host().setCpuModel("second CPU");

        assertThat(failure(ErrorCode.SNAPSHOT_INCOMPATIBLE, sandbox::resume)).contains("--files-only");

        assertThat(sandbox.resumeFiles()).isTrue();
        assertThat(read(sandbox, "note")).isEqualTo("kept");
    }

    @Test
    void pausingAllGoesOnPastASandboxThatCannotBePausedAndNamesIt() {
        fake.create(spec());
        fake.create(spec());
        fake.hooks().failNext(Operation.CAPTURE);

        String message = failure(ErrorCode.CONFLICT, fake.runtime()::pauseAll);

        assertThat(fake.sandboxes())
                .allMatch(it -> message.contains(it.id()) == (it.state() == RUNNING), "named if it runs: " + message);
        Path home = fake.runtime().home();
        fake.restart(() -> assertThat(GloveboxRuntime.findDamage(home))
                .as("what a backup would lack")
                .singleElement()
                .asString()
                .contains(message.split(" ", -1)[1], "was not paused"));
        assertThat(fake.sandboxes())
                .extracting(SandboxInfo::state, SandboxInfo::reason)
                .containsExactlyInAnyOrder(
                        tuple(RUNNING, null),
                        tuple(PAUSED, "the daemon was stopped"),
                        tuple(PAUSED, "the daemon was stopped"));
    }
}
