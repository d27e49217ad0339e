package dev.glovebox.runtime.trail;

import static dev.glovebox.runtime.fake.Calls.exitOf;
import static dev.glovebox.runtime.fake.Calls.start;
import static dev.glovebox.runtime.fake.Checks.eventually;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Command;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Replay;
import dev.glovebox.api.SandboxState;
import dev.glovebox.ledger.budget.Budget;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Hooks;
import dev.glovebox.runtime.fake.Operation;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Each command has one end in the audit trail, whatever becomes of its caller, its sandbox and the daemon. */
class CommandEndsTest {
    private static final CommandSpec SLEEP = CommandSpec.of("sleep");

    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox sandbox = fake.create(spec().name("worker"));

    @Test
    void aCommandThatIsReadEndsWithItsCodeAndNoQuestionToTheGuest() {
        exitOf(sandbox.exec(CommandSpec.of("true")));
        exitOf(sandbox.exec(CommandSpec.of("false")));
        assertThatThrownBy(() -> sandbox.exec(CommandSpec.of("missing"))).hasMessageContaining("missing");
        Command killed = sandbox.exec(SLEEP);
        pass(ofSeconds(3));
        killed.signal(15);
        exitOf(killed);
        killed.close();

        assertThat(ends()).containsExactly("exited 0 0", "exited 1 0", "could not start 127 0", "signalled 143 3000");
        assertThat(fake.hooks().count(Operation.PROCESSES)).isZero();
        assertThat(records("command.end"))
                .extracting(end -> end.details().get("start") + " " + end.subject())
                .isEqualTo(records("command.start").stream()
                        .map(start -> start.seq() + " " + start.subject())
                        .toList());
    }

    @Test
    void aCommandThatNobodyReadsEndsOnceAndItsSandboxStillGoesIdle() {
        int pid = start(sandbox, SLEEP);
        pass(ofSeconds(5));
        assertThat(ends()).isEmpty();

        finish(pid, 3);
        pass(ofSeconds(2));
        assertThat(ends()).containsExactly("exited 3 7000");
        assertThat(fake.host().machineOf(sandbox.id()).isSuspended()).isTrue();

        int questions = fake.hooks().count(Operation.PROCESSES);
        pass(ofMinutes(1));
        assertThat(fake.hooks().count(Operation.PROCESSES)).isEqualTo(questions);
        exitOf(sandbox.attach(pid, Replay.ALL));
        sandbox.remove();
        assertThat(ends()).hasSize(1);
    }

    @Test
    void aCommandEndsThoughItsReaderHasStalled() {
        try (Command command = sandbox.exec(SLEEP)) {
            finish(command.pid(), 0);
            pass(ofSeconds(30));
            assertThat(ends()).containsExactly("exited 0 30000");
            exitOf(command);
        }
        assertThat(ends()).hasSize(1);
    }

    @Test
    void askingAboutACommandDoesNotKeepItsSandboxFromAnIdlePause() {
        Sandbox idle = fake.create(spec().idlePause(ofMinutes(1)));
        start(idle, SLEEP);
        for (int i = 0; i < 3; i++) {
            pass(ofSeconds(21));
        }
        assertThat(idle.info().state()).isEqualTo(SandboxState.PAUSED);
        assertThat(ends()).isEmpty();
    }

    @Test
    void aTimeoutIsTheHostsWord() {
        start(sandbox, SLEEP.withTimeout(ofSeconds(10)));
        pass(ofSeconds(10));
        assertThat(ends()).containsExactly("timed out 124 10000");
    }

    @Test
    void aCommandLastsThroughAPauseAndARestart() {
        int pid = start(sandbox, SLEEP);
        finish(start(sandbox, SLEEP), 1);
        sandbox.pause();
        assertThat(ends()).containsExactly("exited 1 0");

        fake.restart(() -> fake.clock().advance(ofHours(1)));
        fake.sandbox("worker").resume();
        fake.restart(() -> finish(pid, 7));
        pass(ofSeconds(1));
        fake.restart();

        assertThat(ends()).containsExactly("exited 1 0", "exited 7 3601000");
    }

    @Test
    void aKilledDaemonsCommandEndsEvenIfItsProcessIdWasNotStored() {
        start(sandbox, SLEEP);
        String file = "jdbc:sqlite:" + fake.runtime().home().resolve("ledger/audit.db");
        fake.restart(() -> {
            try (Connection database = DriverManager.getConnection(file);
                    Statement sql = database.createStatement()) {
                sql.executeUpdate("UPDATE unended SET pid = NULL");
            } catch (SQLException e) {
                throw new AssertionError(e);
            }
        });
        assertThat(ends()).containsExactly("unknown null 0");
    }

    @Test
    void commandsEndWithTheirSandboxsProcesses() {
        start(sandbox, SLEEP);
        sandbox.snapshot("early");
        sandbox.rollback("early");
        start(sandbox, SLEEP);
        fake.killEngine(sandbox, "it crashed");
        sandbox.resume();
        start(sandbox, SLEEP);
        sandbox.pauseFiles();
        sandbox.resume();
        start(sandbox, SLEEP);
        sandbox.pause();
        sandbox.remove();
        fake.restart();

        assertThat(ends())
                .containsExactly(
                        "sandbox rolled back null 0",
                        "sandbox lost null 0",
                        "sandbox rebooted null 0",
                        "sandbox removed null 0");
    }

    @Test
    void aCommandThatEndedJustBeforeARemovalKeepsItsCode() {
        finish(start(sandbox, SLEEP), 3);
        sandbox.remove();
        assertThat(ends()).containsExactly("exited 3 0");
    }

    @Test
    void aGuestThatNeverAnswersNeitherStopsARemovalNorWithholdsTheEnd() {
        start(sandbox, SLEEP);
        try (Hooks.Hold _ = fake.hooks().holdNext(Operation.PROCESSES)) {
            sandbox.remove();
            assertThat(ends()).containsExactly("sandbox removed null 0");
        }
    }

    @Test
    void aKeyAtItsLimitStartsNothingAndStillGetsItsEnds() {
        Principal agent = fake.agent("bot", "");
        Budget budget = fake.runtime().ledger().budgets().of(agent);
        Sandbox own = fake.create(agent, spec());
        start(own, SLEEP);
        try (Charge full = budget.charge(Resource.HEAP, "A test")) {
            full.force(budget.limit(Resource.HEAP));
            assertThatThrownBy(() -> own.exec(SLEEP)).hasFieldOrPropertyWithValue("code", ErrorCode.QUOTA_EXCEEDED);
            own.remove();
        }
        assertThat(ends()).containsExactly("sandbox removed null 0");
        eventually(() -> assertThat(budget.used(Resource.HEAP)).isZero());
    }

    @Test
    void anAgentsLongCommandsAreRefusedAtTheRateOfItsSandbox() {
        Sandbox own = fake.create(fake.agent("bot", ""), spec());
        CommandSpec large = CommandSpec.of("true", "\u20ac".repeat(16_000));

        assertThatThrownBy(() -> {
                    for (int i = 0; i < 800; i++) {
                        exitOf(own.exec(large));
                    }
                })
                .hasMessageContaining("This sandbox acts faster");
        assertThatThrownBy(() -> own.files(null).remove("/tmp")).hasMessageContaining("Wait ten seconds");

        assertThat(records("audit.limit")).hasSize(1);
        assertThat(exitOf(fake.sandbox(own.id()).exec(large)).code()).isZero();
        own.remove();
    }

    /** A tick runs one task of a sandbox, and several may be due. */
    private void pass(Duration time) {
        fake.advance(time);
        for (int i = 0; i < 4; i++) {
            fake.tick();
        }
    }

    private void finish(int pid, int code) {
        fake.host().machineOf(sandbox.id()).guest().processes().stream()
                .filter(process -> process.pid() == pid)
                .forEach(process -> process.end(new Exit(code, Exit.Reason.EXITED)));
    }

    private List<AuditRecord> records(String action) {
        return fake.audit(AuditFilter.ALL.withAction(action));
    }

    private List<String> ends() {
        return records("command.end").stream()
                .map(AuditRecord::details)
                .map((Map<String, String> end) -> end.get("reason") + " " + end.get("exit") + " " + end.get("millis"))
                .toList();
    }
}
