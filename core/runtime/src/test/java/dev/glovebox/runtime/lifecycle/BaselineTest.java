package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.ErrorCode.FORBIDDEN;
import static dev.glovebox.api.ErrorCode.SNAPSHOT_NOT_FOUND;
import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Change;
import dev.glovebox.api.Principal;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Whatever an agent does to a baseline, the operator's diff shows what it wrote. */
class BaselineTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Principal agent = fake.agent("agent", "");
    private final Sandbox sandbox = fake.create(agent, spec());

    private static List<String> paths(Sandbox handle, @Nullable String since, @Nullable String until) {
        return handle.diff(since, until).stream()
                .map(Change::path)
                .filter(path -> path.startsWith("/tmp/"))
                .toList();
    }

    private List<String> reviewed(Sandbox any) {
        return paths(fake.sandbox(any.id()), null, null);
    }

    private static String patch(Sandbox handle) {
        var patch = new ByteArrayOutputStream();
        handle.patch(null, null, patch);
        return patch.toString(StandardCharsets.UTF_8);
    }

    @Test
    void anAgentsBaselineMovesOnlyItsOwnDiff() {
        write(sandbox, "/tmp/copied", "1");
        sandbox.markBaseline();
        write(sandbox, "/tmp/later", "2");
        fake.restart();
        Sandbox operators = fake.sandbox(sandbox.id());
        Sandbox agents = fake.runtime().sandboxes().get(agent, sandbox.id());

        assertThat(reviewed(sandbox)).containsExactly("/tmp/copied", "/tmp/later");
        assertThat(paths(agents, null, null)).containsExactly("/tmp/later");
        assertThat(paths(operators, "@baseline", null)).containsExactly("/tmp/later");
        assertThat(paths(operators, null, "@baseline")).containsExactly("/tmp/copied");
        assertThat(paths(agents, "@image", null)).containsExactly("/tmp/copied", "/tmp/later");
        assertThat(patch(operators)).contains("--since @baseline");
        assertThat(patch(agents)).doesNotContain("@baseline");
    }

    @Test
    void aCopyKeepsWhatItsSourceChanged() {
        write(sandbox, "/tmp/hidden", "1");
        String snapshot = sandbox.snapshot(null).id();

        for (Sandbox copy : List.of(
                sandbox.fork(1).getFirst(),
                fake.create(agent, spec().from(snapshot)),
                fake.create(agent, spec().from(snapshot).filesOnly(true)))) {
            assertThat(reviewed(copy)).containsExactly("/tmp/hidden");
            assertThat(paths(copy, null, null)).isEmpty();
        }
    }

    @Test
    void theOperatorsBaselineHoldsForBothAndPassesToAnAgentsFork() {
        write(sandbox, "/tmp/accepted", "1");
        fake.sandbox(sandbox.id()).markBaseline();
        write(sandbox, "/tmp/new", "2");
        failure(FORBIDDEN, sandbox::markBaseline);
        assertThat(paths(sandbox, null, null)).containsExactly("/tmp/new");

        Sandbox fork = sandbox.fork(1).getFirst();
        fork.markBaseline();
        sandbox.remove();

        assertThat(reviewed(fork)).containsExactly("/tmp/new");
        assertThat(reviewed(fake.sandbox(fork.id()).fork(1).getFirst())).isEmpty();
        assertThat(reviewed(
                        fake.create(OPERATOR, spec().from(fork.snapshot(null).id()))))
                .isEmpty();
    }

    @Test
    void anAgentSetsABaselineOnce() {
        sandbox.markBaseline();
        write(sandbox, "/tmp/hidden", "1");

        failure(FORBIDDEN, sandbox::markBaseline);
    }

    @Test
    void anAgentSetsNoBaselineAfterARollback() {
        Sandbox twin = fake.create(agent, spec());
        run(twin, "true");
        sandbox.rollback(twin.snapshot(null).id());

        failure(FORBIDDEN, sandbox::markBaseline);
    }

    @Test
    void anAgentSetsNoBaselineAfterARestart() {
        run(sandbox, "true");
        fake.restart();

        failure(FORBIDDEN, fake.runtime().sandboxes().get(agent, sandbox.id())::markBaseline);
    }

    @Test
    void anAgentCannotGiveTheOperatorsNameToALaterState() {
        fake.sandbox(sandbox.id()).snapshot("before");
        sandbox.snapshot("own");
        fake.restart();

        failure(FORBIDDEN, () -> fake.runtime().snapshots().remove(agent, "before"));
        fake.runtime().snapshots().remove(agent, "own");
        fake.runtime().snapshots().remove(OPERATOR, "before");
    }

    @Test
    void anAgentCannotGiveASnapshotsIdToALaterState() {
        Sandbox operators = fake.sandbox(sandbox.id());
        String id = operators.snapshot(null).id();
        write(sandbox, "/tmp/hidden", "1");
        fake.runtime().snapshots().remove(agent, id);
        sandbox.snapshot(id);

        failure(SNAPSHOT_NOT_FOUND, () -> operators.diff(id, null));
        assertThat(paths(sandbox, id, null)).isEmpty();
    }

    @Test
    void aFileThatIsNamedLikeADraftIsListed() {
        write(sandbox, "/tmp/.glovebox-draft", "1");

        assertThat(reviewed(sandbox)).containsExactly("/tmp/.glovebox-draft");
    }
}
