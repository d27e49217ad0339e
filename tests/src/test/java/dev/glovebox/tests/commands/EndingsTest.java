package dev.glovebox.tests.commands;

import static dev.glovebox.tests.harness.Guests.failure;
import static dev.glovebox.tests.harness.Guests.script;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Replay;
import dev.glovebox.client.CommandResult;
import dev.glovebox.client.Sandbox;
import dev.glovebox.tests.harness.OnEachLevel;
import dev.glovebox.tests.harness.TestDaemon;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** How commands end: by themselves, at a deadline, or by a signal. */
class EndingsTest {
    /** Children that hold stdout, ignore signals, and leave the session and the family. */
    private static final String FAMILY = """
            sleep %1$d &
            (trap '' TERM HUP INT; sleep %1$d) &
            (setsid sleep %1$d &)
            """;

    private final TestDaemon daemon = TestDaemon.shared();

    @OnEachLevel
    void exitCodesAreThoseOfAShell(Isolation level) {
        Sandbox sandbox = daemon.sandbox(level);

        assertThat(sandbox.run(script("exit 70")).exit()).isEqualTo(new Exit(70, Exit.Reason.EXITED));
        assertThat(sandbox.run(script("kill -TERM $$")).exit()).isEqualTo(new Exit(143, Exit.Reason.SIGNALLED));
        assertThat(sandbox.run(script("exit 124")).exit()).isEqualTo(new Exit(124, Exit.Reason.EXITED));
        assertThat(failure(ErrorCode.COMMAND_NOT_FOUND, () -> sandbox.run("no-such-program")))
                .contains("no-such-program");
        assertThat(failure(ErrorCode.COMMAND_NOT_EXECUTABLE, () -> sandbox.run("/etc/passwd")))
                .contains("/etc/passwd");
    }

    @OnEachLevel
    void aDeadlineEndsTheWholeTree(Isolation level) {
        Sandbox sandbox = daemon.sandbox(level);
        CommandSpec family = script(FAMILY.formatted(7001)
                + "until [ $(pgrep -cxf 'sleep 7001') = 3 ]; do sleep 0.1; done; echo started; sleep 7001");

        // On a busy host the deadline can come before the children, and such a run proves nothing.
        String said = "";
        for (int seconds = 2; said.isEmpty() && seconds <= 32; seconds *= 2) {
            CommandResult result = sandbox.run(family.withTimeout(Duration.ofSeconds(seconds)));
            assertThat(result.exit()).isEqualTo(Exit.TIMED_OUT);
            awaitSleepers(sandbox, 7001, 0);
            said = result.stdout();
        }
        assertThat(said).isEqualTo("started\n");
    }

    @OnEachLevel
    void aChildThatKeepsStdoutOpenEndsAtTheDeadline(Isolation level) {
        Sandbox sandbox = daemon.sandbox(level);

        CommandResult result = sandbox.run(script("sleep 7002 &").withTimeout(Duration.ofSeconds(1)));

        assertThat(result.exit()).isEqualTo(Exit.TIMED_OUT);
        awaitSleepers(sandbox, 7002, 0);
    }

    @OnEachLevel
    void aKillEndsTheWholeTreeAndNoOther(Isolation level) {
        Sandbox sandbox = daemon.sandbox(level);
        int bystander = sandbox.start(CommandSpec.of("sleep", "7004"));
        int pid = sandbox.start(script(FAMILY.formatted(7003) + "wait"));
        awaitSleepers(sandbox, 7003, 3);

        sandbox.signal(pid, 9);

        awaitSleepers(sandbox, 7003, 0);
        awaitSleepers(sandbox, 7004, 1);
        try (Command killed = sandbox.attach(pid, Replay.ALL)) {
            assertThat(killed.next()).isEqualTo(new CommandEvent.Ended(new Exit(137, Exit.Reason.SIGNALLED)));
        }
        sandbox.signal(bystander, 15);
        failure(ErrorCode.PROCESS_NOT_FOUND, () -> sandbox.signal(999_999, 9));
    }

    private static void awaitSleepers(Sandbox sandbox, int seconds, int count) {
        await().atMost(Duration.ofSeconds(30))
                .pollDelay(Duration.ZERO)
                .untilAsserted(() -> assertThat(
                                sandbox.run("pgrep", "-cxf", "sleep " + seconds).stdout())
                        .isEqualTo(count + "\n"));
    }

    /** A capture on gVisor stops a command's processes one by one, while the others go on ending. */
    @Test
    void aStoppedCommandStaysSoAndGetsNoHangUpWhenItsChildrenEnd() {
        Sandbox sandbox = daemon.sandbox(Isolation.GVISOR);
        String stopping = """
                state() { cut -d ' ' -f 3 /proc/$$/stat; }
                { until test $(state) = T; do :; done; sleep 0.1; state; kill -CONT $$; } &
                kill -STOP $$; wait""";

        assertThat(sandbox.run("sh", "-c", stopping).stdout()).isEqualTo("T\n");
        assertThat(sandbox.run("sudo", "sh", "-c", stopping).stdout()).isEqualTo("T\n");
    }
}
