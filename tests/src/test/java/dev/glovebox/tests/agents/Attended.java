package dev.glovebox.tests.agents;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Decision;
import dev.glovebox.tests.harness.TestDaemon;
import dev.glovebox.tests.harness.Tmux;
import java.nio.file.Path;

/** What each real program must do at a terminal. A dialog would take the keys, and the task would never start. */
final class Attended {
    static final Step[] SCRIPT = {
        new Step.Write("/workspace/sum.js", Job.FIXED),
        new Step.Shell("node test.js && git commit --all --message 'Fix the sum'"),
        new Step.Say("The sum is fixed."),
        new Step.Shell("git commit --allow-empty --message 'Go on'"),
        new Step.Say("I went on.")
    };

    private Attended() {}

    /** The first visit leaves no conversation to continue, and the second must open all the same. */
    static void opensAtItsPrompt(TestDaemon daemon, Program program, Path folder) throws Exception {
        try (var job = new Job(daemon, program, folder, SCRIPT);
                var first = new Tmux(folder, 120, 40);
                var second = new Tmux(folder, 120, 40)) {
            first.run(job.start().processBuilder());
            first.await(program.prompt());
            leave(first);

            second.run(job.agent().processBuilder());
            second.await(program.prompt());
            send(second, "Mend the arithmetic");
            second.await("The sum is fixed.");
            leave(second);
            job.assertArrived("Fix the sum");
            job.assertEndedCleanly();
            assertThat(job.trail(Decision.ASK)).isEmpty();
        }
    }

    static void continuesAnUnattendedConversation(TestDaemon daemon, Program program, Path folder) throws Exception {
        try (var job = new Job(daemon, program, folder, SCRIPT);
                var terminal = new Tmux(folder, 120, 40)) {
            job.start("--task", "Mend the arithmetic").run().ok();

            terminal.run(job.agent().processBuilder());
            terminal.await("The sum is fixed.");
            send(terminal, "Carry on");
            terminal.await("I went on.");
            leave(terminal);
            job.assertArrived("Fix the sum", "Go on");
            job.assertEndedCleanly();
        }
    }

    private static void leave(Tmux terminal) {
        send(terminal, "/exit");
        terminal.await("[exit ");
        assertThat(terminal.screen()).contains("[exit 0]");
    }

    private static void send(Tmux terminal, String line) {
        terminal.type(line);
        terminal.await(line);
        // Some take an Enter right after fast typing as part of a paste.
        terminal.press("End", "Enter");
    }
}
