package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.api.SandboxState.LOST;
import static dev.glovebox.api.SandboxState.RUNNING;
import static dev.glovebox.runtime.fake.Calls.read;
import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.eventually;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeMachine;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Hooks;
import dev.glovebox.runtime.fake.Operation;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class LossTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox sandbox = fake.create(spec());

    @Test
    void theDeathOfAnEngineFailsTheCallsInProgressWithItsCause() {
        Command waiting = sandbox.exec(CommandSpec.of("sleep"));

        fake.killEngine(sandbox, "it ran out of memory");

        assertThat(failure(ErrorCode.SANDBOX_LOST, waiting::next)).contains("it ran out of memory");
        failure(ErrorCode.SANDBOX_LOST, sandbox::pause);
        failure(ErrorCode.SANDBOX_LOST, () -> sandbox.snapshot(null));
        assertThat(fake.audit(AuditFilter.ALL.withAction("sandbox.lost")))
                .extracting(AuditRecord::subject)
                .containsExactly("it ran out of memory");
        assertThat(fake.runtime().home().resolve("machines/gvisor")).isEmptyDirectory();

        fake.restart();
        assertThat(fake.sandbox(sandbox.id()).info())
                .returns(LOST, SandboxInfo::state)
                .returns("it ran out of memory", SandboxInfo::reason);
        fake.sandbox(sandbox.id()).remove();
        assertThat(fake.sandboxes()).isEmpty();
    }

    @Test
    void aLostSandboxResumesAtItsLastSnapshotEvenIfThatWasRemoved() {
        sandbox.snapshot(null);
        write(sandbox, "note", "saved");
        fake.runtime().snapshots().remove(OPERATOR, sandbox.snapshot(null).id());
        write(sandbox, "note", "unsaved");
        fake.killEngine(sandbox, "it crashed");

        assertThat(failure(ErrorCode.SANDBOX_LOST, () -> run(sandbox, "true"))).contains("files and processes as of");
        assertThat(sandbox.resume()).isTrue();

        assertThat(read(sandbox, "note")).isEqualTo("saved");
    }

    @Test
    void aPinOfALostSandboxHasItsLastSavedStateEvenIfThatWasRemoved() {
        write(sandbox, "note", "saved");
        String snapshot = sandbox.snapshot(null).id();
        fake.killEngine(sandbox, "it crashed");
        assertThat(sandbox.pin().id()).isEqualTo(snapshot);

        fake.runtime().snapshots().remove(OPERATOR, snapshot);
        assertThat(read(fake.create(spec().from(sandbox.pin().id())), "note")).isEqualTo("saved");
        assertThat(sandbox.info().state()).isEqualTo(LOST);
    }

    @Test
    void aCutLinkIsMendedAndTheCallsInProgressLoseNothing() throws IOException {
        Command cat = sandbox.exec(CommandSpec.of("cat").withStdin(true));

        for (String line : List.of("one\n", "two\n", "three\n")) {
            fake.host().machineOf(sandbox.id()).guest().cutLink();
            cat.stdin().write(line.getBytes(UTF_8));
            assertThat(((CommandEvent.Stdout) cat.next()).bytes())
                    .asString(UTF_8)
                    .isEqualTo(line);
        }

        assertThat(sandbox.info().state()).isEqualTo(RUNNING);
        assertThat(fake.hooks().count(Operation.PREPARE)).as("sessions").isOne();
    }

    @Test
    void aGuestAgentThatBreaksTheProtocolLosesItsMachine() {
        fake.host().machineOf(sandbox.id()).guest().breakProtocol();

        eventually(() -> assertThat(sandbox.info().state()).isEqualTo(LOST));
        assertThat(sandbox.info().reason()).contains("agent failed");
        assertThat(fake.host().machines()).isEmpty();
    }

    @Test
    void aDeathDuringARollbackDoesNotLoseTheNewMachine() {
        sandbox.snapshot("first");
        FakeMachine old = fake.host().machineOf(sandbox.id());
        Command waiting = sandbox.exec(CommandSpec.of("sleep"));
        Hooks.Hold restore = fake.hooks().holdNext(Operation.RESTORE);
        var rollingBack = CompletableFuture.runAsync(() -> sandbox.rollback("first"), Thread::startVirtualThread);
        restore.awaitReached();

        old.die("it crashed");
        // The call fails at once, though the rollback holds the sandbox's lock.
        failure(ErrorCode.SANDBOX_LOST, waiting::next);
        restore.close();
        rollingBack.join();

        run(sandbox, "true");
        assertThat(sandbox.info().state()).isEqualTo(RUNNING);
    }
}
