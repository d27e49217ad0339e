package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.runtime.fake.Calls.read;
import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Calls.start;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Change;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Recovery;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxState;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeMachine;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Operation;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RecoveryTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Instant start = fake.clock().instant();

    private void crashAndResume(Sandbox sandbox) {
        fake.clock().advance(ofMinutes(1));
        fake.killEngine(sandbox, "it crashed");
        assertThat(sandbox.resume()).isTrue();
    }

    private Sandbox virtualMachineWithNote() {
        Sandbox sandbox = fake.create(spec().isolation(Isolation.EMULATED));
        sandbox.snapshot("older");
        write(sandbox, "note", "on the disk");
        return sandbox;
    }

    @Test
    void oneThatWasNeverSavedBootsAfreshWithItsWorkingDirectory() {
        Sandbox sandbox = fake.create(spec().workdir("/work"));

        crashAndResume(sandbox);

        assertThat(fake.host().machineOf(sandbox.id()).guest().files().exists("/work"))
                .isTrue();
        assertThat(sandbox.info().recovery()).isEqualTo(new Recovery(start, false));
        sandbox.pause();
        assertThat(sandbox.info().recovery()).isNull();
    }

    @Test
    void whatWasCopiedInComesBackAndStaysOutOfTheDiff() {
        Sandbox sandbox = fake.create(spec());
        sandbox.setThrowaway(true);
        write(sandbox, "copied", "in");
        sandbox.markBaseline();

        crashAndResume(sandbox);
        write(sandbox, "later", "work");

        assertThat(read(sandbox, "copied")).isEqualTo("in");
        assertThat(sandbox.diff(null, null)).extracting(Change::path).containsExactly("/home/user/later");
        assertThat(sandbox.info().recovery()).isEqualTo(new Recovery(start, true));
        assertThat(fake.audit(AuditFilter.ALL.withAction("sandbox.resume"))
                        .getFirst()
                        .details())
                .containsEntry("filesFrom", start.toString())
                .containsEntry("processes", "true");
    }

    @Test
    void oneThatWasMadeFromASnapshotsFilesHasThemAgain() {
        Sandbox source = fake.create(spec());
        write(source, "note", "inherited");
        Sandbox sandbox = fake.create(spec().from(source.snapshot(null).id()).filesOnly(true));

        crashAndResume(sandbox);

        assertThat(read(sandbox, "note")).isEqualTo("inherited");
    }

    @ParameterizedTest
    @ValueSource(strings = {"another CPU", "a failed restore", "a volume"})
    void theFilesComeBackWhereTheProcessesCannot(String obstacle) {
        var spec = spec();
        if (obstacle.equals("a volume")) {
            fake.runtime().volumes().create(OPERATOR, "data", 16 * Sizes.MIB);
            spec.volume(new VolumeMount("data", "/data", false));
        }
        Sandbox sandbox = fake.create(spec);
        start(sandbox, CommandSpec.of("sleep"));
        write(sandbox, "note", "saved");
        sandbox.snapshot(null);
        if (obstacle.equals("another CPU")) {
            fake.host().setCpuModel("second CPU");
        } else if (obstacle.equals("a failed restore")) {
            fake.hooks().failNext(Operation.RESTORE);
        }

        crashAndResume(sandbox);

        assertThat(read(sandbox, "note")).isEqualTo("saved");
        assertThat(sandbox.processes()).isEmpty();
        assertThat(sandbox.info().recovery()).isEqualTo(new Recovery(start, false));
        assertThat(fake.audit(AuditFilter.ALL.withAction("sandbox.resume"))).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"the engine", "the host", "the takeover"})
    void aVirtualMachineBootsFromItsDiskAfterAFailureOf(String what) {
        Sandbox before = virtualMachineWithNote();
        FakeMachine machine = fake.host().machineOf(before.id());
        switch (what) {
            case "the engine" -> fake.killEngine(before, "it crashed");
            case "the host" -> fake.restart(() -> machine.die("the host restarted"));
            default -> fake.hooks().failNext(Operation.PREPARE);
        }
        fake.restart();
        Sandbox sandbox = fake.sandbox(before.id());

        assertThat(failure(ErrorCode.SANDBOX_LOST, () -> run(sandbox, "true")))
                .contains("as of " + start, "without its processes", "glovebox resume");
        assertThat(machine.spec().folder()).doesNotExist();
        sandbox.resume();

        assertThat(read(sandbox, "note")).isEqualTo("on the disk");
    }

    @Test
    void aDiskIsKeptThroughFailuresToSalvageAndToBootIt() {
        Sandbox before = virtualMachineWithNote();
        fake.hooks().failNext(Operation.SALVAGE);
        fake.hooks().failNext(Operation.SALVAGE);
        fake.hooks().failNext(Operation.BOOT);
        fake.killEngine(before, "it crashed");
        fake.restart();
        Sandbox sandbox = fake.sandbox(before.id());

        failure(ErrorCode.ENGINE_FAILED, sandbox::resume);
        assertThat(sandbox.info().state()).isEqualTo(SandboxState.LOST);
        sandbox.resume();

        assertThat(read(sandbox, "note")).isEqualTo("on the disk");
    }

    @Test
    void aRecordWhoseDiskIsMissingResumesFromItsSnapshot() {
        Sandbox sandbox = virtualMachineWithNote();
        FakeMachine machine = fake.host().machineOf(sandbox.id());
        fake.hooks().failNext(Operation.SALVAGE);
        fake.killEngine(sandbox, "it crashed");
        machine.destroy();

        sandbox.resume();

        assertThat(sandbox.info().recovery()).isEqualTo(new Recovery(start, true));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLostMachinesDiskGoesWithItsSandbox(boolean salvaged) {
        Sandbox sandbox = virtualMachineWithNote();
        if (!salvaged) {
            fake.hooks().failNext(Operation.SALVAGE);
        }
        fake.killEngine(sandbox, "it crashed");

        sandbox.remove();

        assertThat(fake.runtime().home().resolve("machines/emulated")).isEmptyDirectory();
        assertThat(fake.snapshotFolders())
                .containsExactly(fake.snapshots().getFirst().id());
    }

    @Test
    void aSnapshotForkOrPauseThatCannotBeAuditedIsRefused() throws SQLException {
        Sandbox sandbox = fake.create(spec());
        try (Connection trail = DriverManager.getConnection(
                        "jdbc:sqlite:" + fake.runtime().home().resolve("ledger/audit.db"));
                Statement sql = trail.createStatement()) {
            sql.execute("CREATE TRIGGER refuse BEFORE INSERT ON audit BEGIN SELECT RAISE(FAIL, 'refused'); END");
        }

        for (Runnable call : new Runnable[] {() -> sandbox.snapshot(null), () -> sandbox.fork(1), sandbox::pause}) {
            assertThatThrownBy(call::run).hasMessageContaining("cannot record it");
        }

        assertThat(fake.snapshotFolders()).isEmpty();
        assertThat(fake.sandboxes()).singleElement().returns(SandboxState.RUNNING, SandboxInfo::state);
    }

    @Test
    void theTrailHasNoSnapshotForkOrPauseThatFailed() {
        Sandbox sandbox = fake.create(spec());

        for (Runnable call : new Runnable[] {() -> sandbox.snapshot(null), () -> sandbox.fork(1), sandbox::pause}) {
            fake.hooks().failNext(Operation.CAPTURE);
            failure(ErrorCode.ENGINE_FAILED, call);
        }

        assertThat(fake.audit(AuditFilter.ALL.withSandbox(sandbox.id())))
                .extracting(AuditRecord::action)
                .containsExactly("sandbox.create");
    }
}
