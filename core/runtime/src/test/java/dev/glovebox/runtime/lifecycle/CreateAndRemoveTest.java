package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.api.SandboxState.RUNNING;
import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.Checks.inBackground;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.io.OutputStream.nullOutputStream;
import static java.time.Duration.ofHours;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Command;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.FileInfo;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.SandboxState;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.api.support.AgentLabels;
import dev.glovebox.isolation.MachineSpec;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Hooks;
import dev.glovebox.runtime.fake.Operation;
import dev.glovebox.runtime.internal.machine.Resources;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CreateAndRemoveTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    @Test
    void aNewSandboxRunsOnAMachineOfTheSizeAskedFor() {
        Sandbox sandbox =
                fake.create(spec().name("work").cpus(1).memory(256 * Sizes.MIB).disk(Sizes.GIB));

        assertThat(fake.sandbox("work").info())
                .returns(sandbox.id(), SandboxInfo::id)
                .returns(RUNNING, SandboxInfo::state)
                .returns(Isolation.GVISOR, SandboxInfo::isolation)
                .returns("base", SandboxInfo::image)
                .returns(fake.clock().instant(), SandboxInfo::createdAt)
                .returns(null, SandboxInfo::expiresAt);
        assertThat(fake.host().machineOf(sandbox.id()).spec())
                .returns(1, MachineSpec::cpus)
                .returns(256 * Sizes.MIB, MachineSpec::memory)
                .returns(Sizes.GIB, MachineSpec::disk);
    }

    @Test
    void aCodingAgentsSandboxAndItsForksGoOnlyByForce() {
        Sandbox sandbox = fake.create(spec().name("fix").labels(Map.of(AgentLabels.PRESET, "claude")));
        Sandbox fork = sandbox.fork(1).getFirst();

        assertThatThrownBy(sandbox::remove).hasMessageContainingAll("fix", "--force");
        assertThatThrownBy(fork::remove).hasMessageContaining(fork.id());
        assertThat(fake.sandboxes()).hasSize(2);

        sandbox.discard();
        fork.setThrowaway(true);
        fork.remove();
        assertThat(fake.sandboxes()).isEmpty();
    }

    @Test
    void aCodingAgentsLargerMemoryStaysWithinItsKeysLimit() {
        var coding = Map.of(AgentLabels.PRESET, "claude");
        Principal key = fake.agent("small", "limits: {memory: 512MiB}");

        assertThat(fake.create(spec().labels(coding)).info().memory())
                .isEqualTo(Resources.FOR_CODING.memory() / Sizes.MIB * Sizes.MIB);
        assertThat(fake.create(key, spec().labels(coding)).info().memory()).isEqualTo(512 * Sizes.MIB);
    }

    @Test
    void aCommandsOwnSettingsGoOverTheSandboxs() {
        fake.host().install("show", process -> {
            process.println(String.join(
                    " ",
                    process.user(),
                    process.workdir(),
                    process.env().get("A"),
                    process.env().get("B")));
            return 0;
        });
        Sandbox sandbox = fake.create(spec().workdir("/work").env(Map.of("A", "1", "B", "2")));

        assertThat(run(sandbox, "show")).isEqualTo("user /work 1 2");
        assertThat(run(sandbox, CommandSpec.of("show").withUser("root").withEnv(Map.of("B", "3"))))
                .isEqualTo("root /work 1 3");
        assertThat(sandbox.files(null).stat("/work").type()).isEqualTo(FileInfo.Type.DIRECTORY);
    }

    @Test
    void onlyALevelThatTheCallerNamedStandsInForOneThatFails() {
        fake.hooks().failNext(Operation.PROBE);
        failure(ErrorCode.ISOLATION_UNAVAILABLE, () -> fake.create(spec()));
        assertThat(fake.hooks().count(Operation.START)).isZero();

        fake.hooks().failNext(Operation.PROBE);
        Sandbox second = fake.create(spec().isolation(Isolation.GVISOR, Isolation.EMULATED));
        assertThat(second.info().isolation()).isEqualTo(Isolation.EMULATED);

        assertThat(fake.create(spec()).info().isolation()).isEqualTo(Isolation.GVISOR);
    }

    @ParameterizedTest
    @CsvSource({"START, ENGINE_FAILED", "CONNECT, ENGINE_FAILED", "PREPARE, GUEST_FAILED", "FILES, GUEST_FAILED"})
    void aFailedStartLeavesNothingAndFreesTheName(Operation failing, ErrorCode code) {
        fake.hooks().failNext(failing);

        failure(code, () -> fake.create(spec().name("work").workdir("/work")));

        assertThat(fake.sandboxes()).isEmpty();
        assertThat(fake.host().machines()).isEmpty();
        assertThat(fake.create(spec().name("work")).info().state()).isEqualTo(RUNNING);
    }

    @Test
    void aSandboxThatIsStartingIsListedAndHoldsItsName() {
        Hooks.Hold start = fake.hooks().holdNext(Operation.START);
        var creating = inBackground(() -> fake.create(spec().name("work")));
        start.awaitReached();

        assertThat(fake.sandboxes()).extracting(SandboxInfo::state).containsExactly(SandboxState.STARTING);
        failure(ErrorCode.ALREADY_EXISTS, () -> fake.create(spec().name("work")));

        start.close();
        assertThat(creating.join().info().state()).isEqualTo(RUNNING);
    }

    @Test
    void removalEndsTheMachineAndTheCallsInProgress() {
        Sandbox sandbox = fake.create(spec());
        Command waiting = sandbox.exec(CommandSpec.of("sleep"));

        sandbox.remove();

        failure(ErrorCode.SANDBOX_NOT_FOUND, waiting::next);
        failure(ErrorCode.SANDBOX_NOT_FOUND, sandbox::remove);
        failure(ErrorCode.SANDBOX_NOT_FOUND, () -> fake.sandbox(sandbox.id()));
        assertThat(fake.host().machines()).isEmpty();
        fake.restart();
        assertThat(fake.sandboxes()).isEmpty();
    }

    @Test
    void aVolumeHasOneWriterUntilThatIsRemoved() {
        fake.runtime().volumes().create(OPERATOR, "data", null);
        SandboxSpec.Builder writing = spec().volume(new VolumeMount("data", "/data", false));
        Sandbox writer = fake.create(writing);

        failure(ErrorCode.CONFLICT, () -> fake.create(writing));
        failure(ErrorCode.CONFLICT, () -> writer.fork(1));
        fake.restart();
        failure(ErrorCode.CONFLICT, () -> fake.create(writing));

        fake.sandbox(writer.id()).remove();
        assertThat(fake.hooks().count(Operation.FREEZE))
                .as("flushes of the volume")
                .isOne();
        fake.create(writing);
    }

    @Test
    void virtualMachinesTakeTurnsToReadAndWriteAVolume() {
        var volumes = fake.runtime().volumes();
        volumes.create(OPERATOR, "data", null);
        SandboxSpec.Builder reading =
                SandboxSpec.builder().isolation(Isolation.EMULATED).volume(new VolumeMount("data", "/data", true));
        Sandbox writer = fake.create(
                SandboxSpec.builder().isolation(Isolation.EMULATED).volume(new VolumeMount("data", "/data", false)));

        assertThat(failure(ErrorCode.CONFLICT, () -> fake.create(reading))).contains("written by " + writer.id());
        failure(ErrorCode.CONFLICT, () -> volumes.exportTar(OPERATOR, "data", List.of(), nullOutputStream()));
        writer.pause();
        Sandbox reader = fake.create(reading);
        assertThat(failure(ErrorCode.CONFLICT, writer::resume)).contains("read by " + reader.id());
        reader.pause();
        writer.resume();
        failure(ErrorCode.CONFLICT, reader::resume);
        writer.remove();
        reader.resume();
    }

    @Test
    void eachChangeIsAudited() {
        Sandbox sandbox = fake.create(spec().lifetime(ofHours(1)));
        run(sandbox, "true");
        sandbox.pause();
        sandbox.resume();
        sandbox.rollback(sandbox.snapshot(null).id());
        sandbox.fork(1);
        sandbox.extend(ofHours(1));
        sandbox.setPolicy(null);
        sandbox.remove();

        assertThat(fake.audit(AuditFilter.ALL.withSandbox(sandbox.id())))
                .allMatch(record -> OPERATOR.name().equals(record.key()))
                .extracting(AuditRecord::action)
                .containsExactly(
                        "sandbox.create",
                        "command.start",
                        "command.end",
                        "sandbox.pause",
                        "sandbox.resume",
                        "snapshot.create",
                        "sandbox.rollback",
                        "sandbox.fork",
                        "sandbox.extend",
                        "policy.set",
                        "sandbox.remove");
    }
}
