package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.api.SandboxState.LOST;
import static dev.glovebox.api.SandboxState.RUNNING;
import static dev.glovebox.runtime.fake.Calls.exitOf;
import static dev.glovebox.runtime.fake.Calls.read;
import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Replay;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeMachine;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Operation;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RestartTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox sandbox = fake.create(spec().name("work").lifetime(ofHours(1)));
    private final FakeMachine machine = fake.host().machineOf(sandbox.id());

    @Test
    void aRunningSandboxIsTakenOverWithItsCommands() {
        SandboxInfo before = sandbox.info();
        Command waiting = sandbox.exec(CommandSpec.of("sleep"));

        fake.restart();

        failure(ErrorCode.DAEMON_UNREACHABLE, waiting::next);
        assertThat(fake.sandboxes()).containsExactly(before);
        assertThat(fake.host().machines()).containsExactly(machine);
        Command attached = fake.sandbox("work").attach(waiting.pid(), Replay.ALL);
        attached.signal(15);
        assertThat(exitOf(attached).code()).isEqualTo(143);

        fake.killEngine(fake.sandbox("work"), "it crashed");
        assertThat(fake.sandbox("work").info().reason()).isEqualTo("it crashed");
    }

    @Test
    void aSuspendedEngineIsWokenWhenItIsTakenOver() {
        fake.advance(ofSeconds(2));
        assertThat(machine.isSuspended()).isTrue();

        fake.restart();

        run(fake.sandbox("work"), "true");
    }

    @Test
    void pausedSandboxesAndSnapshotsAreKept() {
        SnapshotInfo snapshot = sandbox.snapshot("first");
        write(sandbox, "note", "kept");
        fake.runtime().pauseAll();

        fake.restart();

        assertThat(fake.snapshots()).containsExactly(snapshot);
        assertThat(fake.sandbox("work").resume()).isTrue();
        assertThat(read(fake.sandbox("work"), "note")).isEqualTo("kept");
    }

    @Test
    void aSandboxWhoseEngineEndedMeanwhileIsLostAndItsFolderIsCleared() {
        write(sandbox, "note", "saved");
        sandbox.snapshot(null);

        fake.restart(() -> machine.die("the host restarted"));

        Sandbox lost = fake.sandbox("work");
        assertThat(lost.info().state()).isEqualTo(LOST);
        assertThat(lost.info().reason()).contains("while no daemon ran");
        assertThat(machine.spec().folder()).doesNotExist();
        lost.resume();
        assertThat(read(lost, "note")).isEqualTo("saved");
    }

    @ParameterizedTest
    @EnumSource(names = {"ADOPT", "WAKE", "CONNECT", "PREPARE"})
    void aSandboxThatCannotBeTakenOverIsLostAndTheOthersRunOn(Operation failing) {
        fake.create(spec());
        fake.hooks().failNext(failing);

        fake.restart();

        assertThat(fake.sandboxes()).extracting(SandboxInfo::state).containsExactlyInAnyOrder(RUNNING, LOST);
        assertThat(fake.host().machines()).hasSize(1);
    }

    @Test
    void whatTheLastProcessWasInTheMiddleOfIsDeleted() throws IOException {
        fake.hooks().failNext(Operation.DESTROY);
        failure(ErrorCode.ENGINE_FAILED, sandbox::remove);
        assertThat(fake.host().machines()).containsExactly(machine);
        Files.createDirectories(fake.runtime().home().resolve("snapshots/unfinished/capture"));

        fake.restart();

        assertThat(fake.sandboxes()).isEmpty();
        assertThat(fake.host().machines()).isEmpty();
        assertThat(fake.snapshotFolders()).isEmpty();
    }

    @Test
    void theSandboxesOfAServiceEndWithTheRuntime() {
        Principal service = fake.runtime().internal("mcp", OPERATOR);
        Sandbox own = fake.create(service, spec());
        fake.runtime().pauseAll();
        assertThat(own.info().state()).isEqualTo(RUNNING);

        fake.restart(() -> assertThat(fake.host().machines()).isEmpty());

        assertThat(fake.runtime().sandboxes().list(service, Map.of())).isEmpty();
    }
}
