package dev.glovebox.tests.agents;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Decision;
import dev.glovebox.client.Sandbox;
import dev.glovebox.tests.harness.Guests;
import dev.glovebox.tests.harness.TestDaemon;
import java.nio.file.Path;
import java.util.List;

/** The unattended job that each real program must do. */
final class UnattendedJob {
    /** Neither a shell nor the program's parser of options may act on it. */
    private static final String TASK = "- Mend the 'sum' in $(pwd)";

    /** Looks like the key. It is planted wherever the key is sought, to show that the search would find one. */
    private static final String CONTROL = "canary-c0417201c0417201c0417201";

    /** Prints the place of each canary, and the canary. It does not hold the key, so it brings none into the guest. */
    private static final String SEARCH = "LC_ALL=C grep -aoHE 'canary-[0-9a-f]{24}'";

    private UnattendedJob() {}

    static void fixesTheTestAndContinues(TestDaemon daemon, Program program, Path folder) throws Exception {
        try (var job = new Job(
                daemon,
                program,
                folder,
                new Step.Shell("node test.js"),
                new Step.Write("/workspace/sum.js", Job.FIXED),
                new Step.Shell("node test.js"),
                new Step.Shell("git commit --all --message 'Fix the sum'"),
                // The agent's own process must be among those searched, so the agent does the searching.
                new Step.Shell("sudo " + SEARCH + " /proc/[0-9]*/environ /proc/[0-9]*/cmdline; : " + CONTROL),
                new Step.Say("The sum is fixed."),
                new Step.Shell("git commit --allow-empty --message 'Go on'"),
                new Step.Say("I went on."))) {
            var first = job.start("--task=" + TASK, "-e", "CONTROL=" + CONTROL).run();

            assertThat(first.ok()).contains("The sum is fixed.");
            assertThat(first.stdout() + first.stderr())
                    .contains("glovebox/" + Job.NAME)
                    .doesNotContain(Job.KEY);
            assertThat(job.model.turns().getFirst().body()).contains(TASK);
            List<String> results = job.model.turns().getLast().results();
            assertThat(results.get(0)).contains("The sum is 38");
            assertThat(results.get(2)).contains("The sum is 42");
            assertThat(results.get(4))
                    .contains("/environ:" + CONTROL, "/cmdline:" + CONTROL)
                    .doesNotContain(Job.KEY);
            job.assertArrived("Fix the sum");
            job.assertEndedCleanly();

            // The script gets to these steps only if the request holds the first conversation.
            assertThat(job.agent("--task", "Carry on").run().ok()).contains("I went on.");
            job.assertArrived("Fix the sum", "Go on");
            job.assertEndedCleanly();
            assertThat(job.trail(Decision.ASK)).isEmpty();
            assertKeyIsInNoFile(job.sandbox());
        }
    }

    private static void assertKeyIsInNoFile(Sandbox sandbox) {
        sandbox.resume();
        String found = Guests.shAsRoot(sandbox, """
                echo %s >/root/.control
                shopt -s dotglob extglob
                %s --recursive --devices=skip /!(proc|sys|dev) /dev/shm""".formatted(CONTROL, SEARCH));
        assertThat(found).contains("/root/.control:" + CONTROL).doesNotContain(Job.KEY);
    }
}
