package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.api.SandboxState.PAUSED;
import static dev.glovebox.runtime.fake.Calls.exitOf;
import static dev.glovebox.runtime.fake.Calls.read;
import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.time.Duration.ofDays;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Change;
import dev.glovebox.api.Command;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeMachine;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Operation;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SnapshotTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox sandbox = fake.create(spec().env(Map.of("KEPT", "yes")));

    private String snapshotBetweenTwoWrites() {
        write(sandbox, "note", "before");
        String snapshot = sandbox.snapshot("first").id();
        write(sandbox, "note", "after");
        return snapshot;
    }

    @Test
    void theGuestIsFrozenDuringACaptureAndRunsOnAfterIt() {
        FakeMachine machine = fake.host().machineOf(sandbox.id());
        Command waiting = sandbox.exec(CommandSpec.of("sleep"));
        fake.hooks()
                .beforeNext(
                        Operation.CAPTURE,
                        () -> assertThat(machine.guest().isFrozen()).isTrue());

        SnapshotInfo snapshot = sandbox.snapshot("first");

        assertThat(snapshot).returns(sandbox.id(), SnapshotInfo::sandbox).returns(false, SnapshotInfo::automatic);
        assertThat(fake.snapshots()).containsExactly(snapshot);
        assertThat(machine.guest().isFrozen()).isFalse();
        waiting.signal(15);
        assertThat(exitOf(waiting).code()).isEqualTo(143);
        failure(ErrorCode.ALREADY_EXISTS, () -> sandbox.snapshot("first"));
    }

    @Test
    void aFailedCaptureThawsTheGuestAndLeavesNoSnapshot() {
        fake.hooks().failNext(Operation.CAPTURE);

        failure(ErrorCode.ENGINE_FAILED, () -> sandbox.snapshot("first"));

        assertThat(fake.host().machineOf(sandbox.id()).guest().isFrozen()).isFalse();
        assertThat(fake.snapshots()).isEmpty();
        assertThat(fake.snapshotFolders()).isEmpty();
        assertThat(sandbox.snapshot("first").name()).isEqualTo("first");
    }

    @Test
    void aSnapshotOfAPausedSandboxNeedsNoMachineAndOutlivesTheSandbox() {
        write(sandbox, "note", "kept");
        sandbox.pause();
        String snapshot = sandbox.snapshot(null).id();
        assertThat(sandbox.info().state()).isEqualTo(PAUSED);
        assertThat(fake.hooks().count(Operation.RESTORE)).isZero();
        sandbox.remove();

        Sandbox copy = fake.create(spec().from(snapshot));

        assertThat(copy.info()).returns(snapshot, SandboxInfo::from).returns(sandbox.id(), SandboxInfo::parent);
        assertThat(read(copy, "note")).isEqualTo("kept");
        run(copy, "true");
        assertThat(fake.host()
                        .machineOf(copy.id())
                        .guest()
                        .processes()
                        .getLast()
                        .env())
                .containsEntry("KEPT", "yes");
    }

    @Test
    void aRemovedSnapshotKeepsItsFilesWhileASandboxNeedsThem() {
        String snapshot = snapshotBetweenTwoWrites();

        fake.runtime().snapshots().remove(OPERATOR, "first");

        assertThat(fake.snapshots()).isEmpty();
        failure(ErrorCode.SNAPSHOT_NOT_FOUND, () -> sandbox.rollback(snapshot));
        assertThat(fake.snapshotFolders()).containsExactly(snapshot);
        sandbox.remove();
        assertThat(fake.snapshotFolders()).isEmpty();
    }

    @Test
    void aRollbackReplacesTheMachineAndFailsTheCallsInProgress() {
        snapshotBetweenTwoWrites();
        FakeMachine old = fake.host().machineOf(sandbox.id());
        Command waiting = sandbox.exec(CommandSpec.of("sleep"));

        sandbox.rollback("first");

        assertThat(read(sandbox, "note")).isEqualTo("before");
        assertThat(sandbox.processes()).isEmpty();
        assertThat(fake.host().machines()).hasSize(1).doesNotContain(old);
        assertThat(failure(ErrorCode.CONFLICT, waiting::next)).contains("rolled back");
    }

    @ParameterizedTest
    @CsvSource({"RESTORE, ENGINE_FAILED", "PREPARE, GUEST_FAILED"})
    void aFailedRollbackLeavesThePresentState(Operation failing, ErrorCode code) {
        snapshotBetweenTwoWrites();
        fake.hooks().failNext(failing);

        failure(code, () -> sandbox.rollback("first"));

        assertThat(read(sandbox, "note")).isEqualTo("after");
        assertThat(fake.host().machines()).hasSize(1);
    }

    @Test
    void theWriterOfAVolumeIsPausedBeforeItsRollbackSoThatTwoMachinesNeverWrite() {
        sandbox.remove();
        fake.runtime().volumes().create(OPERATOR, "data", null);
        Sandbox writer = fake.create(spec().volume(new VolumeMount("data", "/data", false)));
        writer.snapshot("first");
        write(writer, "/tmp/note", "after");
        fake.hooks().beforeNext(Operation.RESTORE, () -> {
            assertThat(fake.host().machines()).isEmpty();
            throw new GloveboxException(ErrorCode.ENGINE_FAILED, "No engine.");
        });

        failure(ErrorCode.ENGINE_FAILED, () -> writer.rollback("first"));

        assertThat(writer.resume()).isTrue();
        assertThat(read(writer, "/tmp/note")).isEqualTo("after");
    }

    @Test
    void aSnapshotsMemoryFitsOnlyItsOwnKindOfMachine() {
        String snapshot = snapshotBetweenTwoWrites();
        Sandbox smaller = fake.create(spec().memory(128 * Sizes.MIB));
        SandboxSpec.Builder elsewhere = spec().isolation(Isolation.EMULATED).from(snapshot);

        failure(ErrorCode.SNAPSHOT_INCOMPATIBLE, () -> smaller.rollback(snapshot));
        failure(ErrorCode.SNAPSHOT_INCOMPATIBLE, () -> fake.create(elsewhere));
        failure(
                ErrorCode.INVALID_ARGUMENT,
                () -> fake.create(spec().from(snapshot).memory(128 * Sizes.MIB)));

        assertThat(read(fake.create(elsewhere.filesOnly(true)), "note")).isEqualTo("before");
    }

    @Test
    void retentionRemovesOldSnapshotsButThoseWithANameAndThoseOfAService() {
        Principal service = fake.runtime().internal("mcp", OPERATOR);
        String template = fake.create(service, spec()).snapshot(null).id();
        String named = sandbox.snapshot("named").id();
        String old = sandbox.snapshot(null).id();
        fake.clock().advance(ofDays(1));
        String young = sandbox.snapshot(null).id();
        fake.runtime().snapshotRetention().set(OPERATOR, ofDays(2));
        assertThat(fake.snapshots()).hasSize(3);

        fake.clock().advance(ofDays(2));
        fake.runtime().snapshotRetention().enforce();

        assertThat(fake.snapshots()).extracting(SnapshotInfo::id).containsExactly(named, young);
        assertThat(fake.snapshotFolders()).contains(template).doesNotContain(old);
    }

    @Test
    void theBaselineOfADiffMovesToWhereItWasMarked() {
        write(sandbox, "/tmp/early", "1");
        sandbox.markBaseline();
        write(sandbox, "/tmp/late", "2");

        assertThat(sandbox.diff(null, null)).containsExactly(new Change("/tmp/late", Change.Kind.ADDED));
        assertThat(fake.snapshots()).isEmpty();
    }
}
