package dev.glovebox.tests.agents;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.tests.harness.TestDaemon;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** The real Codex, Gemini CLI and opencode, each from its preset, against a scripted model. */
@Tag("slow")
class OtherAgentsTest {
    static final List<Program> PROGRAMS = List.of(Program.CODEX, Program.GEMINI, Program.OPENCODE);

    private static TestDaemon daemon;

    @TempDir
    Path folder;

    @BeforeAll
    static void start() {
        daemon = TestDaemon.builder().withoutPool().start();
    }

    @AfterAll
    static void stop() {
        daemon.close();
    }

    @ParameterizedTest(name = "{0}")
    @FieldSource("PROGRAMS")
    void fixesTheTestUnattendedAndContinues(Program program) throws Exception {
        UnattendedJob.fixesTheTestAndContinues(daemon, program, folder);
    }

    @ParameterizedTest(name = "{0}")
    @FieldSource("PROGRAMS")
    void opensAtItsPrompt(Program program) throws Exception {
        Attended.opensAtItsPrompt(daemon, program, folder);
    }

    @ParameterizedTest(name = "{0}")
    @FieldSource("PROGRAMS")
    void theTerminalContinuesAnUnattendedConversation(Program program) throws Exception {
        Attended.continuesAnUnattendedConversation(daemon, program, folder);
    }

    /** With {@code --model-upstream} it does not, so a rule leads to the model here. */
    @Test
    void codexUsesAWebSocketAsItDoesWithOpenAi() throws Exception {
        try (var job = new Job(daemon, Program.CODEX, folder, Attended.SCRIPT)) {
            Path policy = Files.writeString(
                    folder.resolve("policy.yaml"),
                    "egress: [{host: api.openai.com, upstream: '%s'}]".formatted(job.model.url()));
            job.agent("codex", "--isolation", "gvisor", "--policy", policy.toString(), "--task", "Mend it")
                    .run()
                    .ok();

            assertThat(job.model.turns()).map(ScriptedModel.Request::line).containsOnly("WS /v1/responses");
            job.assertArrived("Fix the sum");
            job.assertEndedCleanly();
        }
    }
}
