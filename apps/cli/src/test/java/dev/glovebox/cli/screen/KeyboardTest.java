package dev.glovebox.cli.screen;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.TerminalSize;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whose each key is, and which ones answer an approval. */
class KeyboardTest {
    private static final String PREFIX = "\035";

    private final FakeWorld world = new FakeWorld(true);

    @ParameterizedTest
    @ValueSource(
            strings = {"y\r", "\003\004", "^[A^OP^y", "^[93u^[93;3u^[93;5:3u", "^[<0;1;1M^[M yy", "\u00c3\u00a9\u00ff"})
    void aWaitingApprovalTakesNoKey(String keys) {
        world.waiting("a");
        world.pass(5000);

        assertThat(world.type(keys)).isEmpty();
        assertThat(world.sent).hasToString(keys);
        assertThat(world.calls).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {PREFIX, "^[93;5u", "^[93;133:1u", "^[1098::93;5u", "^[27;5;93~"})
    void thePrefixOpensThePageAndIsSentOnWhenPressedTwice(String prefix) {
        var shown = new StringBuilder();
        prefix.chars().forEach(c -> shown.append(world.type(Character.toString(c))));
        assertThat(shown).contains("nothing waits");
        assertThat(world.sent).isEmpty();

        assertThat(world.type("^[93;5:3u" + PREFIX)).contains("^[?1049l");
        assertThat(world.sent).hasToString(prefix);
    }

    @Test
    void escapeIsSentOnceNothingFollows() {
        world.type("^");
        world.pass(25);
        world.type("^]");
        world.pass(25);

        assertThat(world.sent).hasToString("^^]");
        assertThat(world.type(PREFIX)).contains("nothing waits");
    }

    @Test
    void aPasteOpensNothingAndIsMarkedOnlyIfTheProgramAsks() throws Exception {
        String paste = "^[200~a" + PREFIX + "^[93;5u^]^[201~";

        assertThat(world.type(paste)).isEmpty();
        world.output("^[?2004h");
        assertThat(world.type(paste)).isEmpty();

        assertThat(world.sent).hasToString("a" + PREFIX + "^[93;5u^]" + paste);
    }

    @Test
    void eachAnswerGoesToTheApprovalThatIsShown() {
        world.waiting("a", "b", "c");
        world.type(PREFIX);
        world.type("\t");
        assertThat(world.pass(1000)).contains("approval 2 of 3", "http://a.test/b", "Send it?");
        world.type("s");
        world.waiting("a", "c");
        world.screen.decided("Approved");
        world.pass(1000);
        world.type("n");
        world.screen.decided("Denied");
        world.waiting("c");
        world.pass(1000);
        world.type("y");
        world.pass(1000);
        world.type("y");

        assertThat(world.calls).containsExactly("b SANDBOX", "a DENIED", "c ONCE");
        assertThat(world.sent).isEmpty();
    }

    @Test
    void keysThatAreTypedAheadAnswerNothing() {
        world.waiting("a");
        world.type(PREFIX + "y");
        for (String key : List.of("y", "e", "s", "d", "n")) {
            assertThat(world.pass(900)).doesNotContain("Send it?");
            world.type(key);
        }

        assertThat(world.calls).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"^[200~y^[201~", "^[?2026;2$y", "^[0n", "^[M yy", "^P>|kitty^\\", "^y", "^[I"})
    void nothingButAKeyAnswersEvenIfItComesByteByByte(String input) {
        world.waiting("a");
        world.type(PREFIX);
        world.pass(1000);

        input.chars().forEach(c -> world.type(Character.toString(c)));

        assertThat(world.calls).isEmpty();
    }

    @Test
    void aReplyReachesTheProgramFromUnderThePageHoweverLateItsEndIs() {
        world.waiting("a");
        world.type(PREFIX + "^[?2026;2$");
        world.pass(5000);
        world.type("y");

        assertThat(world.sent).hasToString("^[?2026;2$y");
        assertThat(world.calls).isEmpty();
    }

    @Test
    void anApprovalThatTakesAnothersPlaceDoesNotGetItsAnswer() {
        world.waiting("a");
        world.type(PREFIX);
        world.pass(1000);
        assertThat(world.waiting("a", "b")).contains("Send it?");

        assertThat(world.waiting("b")).contains("decided elsewhere").doesNotContain("Send it?");
        world.type("y");
        world.pass(1000);
        world.screen.approvals(List.of(FakeWorld.approval("b", "changed")), true);
        world.type("y");

        assertThat(world.calls).isEmpty();
    }

    @Test
    void anAgentsKeySeesWhoCanDecide() {
        world.screen.approvals(List.of(FakeWorld.approval("a", "")), false);
        world.type(PREFIX);

        assertThat(world.pass(1000))
                .contains("http://a.test/a", "cannot decide")
                .doesNotContain("Send it?");
        world.type("y");
        assertThat(world.calls).isEmpty();
    }

    @Test
    void aLongBodyHidesNothingAndATinyWindowTakesNoAnswer() {
        world.screen.approvals(List.of(FakeWorld.approval("a", ("\033[2J" + "x".repeat(300) + "\n").repeat(30))), true);
        world.type(PREFIX);
        assertThat(world.pass(1000))
                .contains("Request:   POST http://a.test/a", "and 0 below", "Send it?")
                .doesNotContain("^[2J");
        assertThat(world.type("^[A")).contains("and 1 below");

        world.screen.resized(new TerminalSize(80, 5));
        assertThat(world.pass(1000)).contains("Enlarge");
        world.type("y");
        assertThat(world.calls).isEmpty();
    }

    @Test
    void onlyAnAgentIsDetachedFromOrWokenAfterCtrlZ() {
        var tied = new FakeWorld(false);
        for (FakeWorld each : List.of(world, tied)) {
            each.type("\032");
            each.pass(300);
            each.type(PREFIX + "d");
            assertThat(each.sent).hasToString("\032");
        }

        assertThat(world.calls).containsExactly("wake", "detach");
        assertThat(tied.calls).isEmpty();
    }

    @Test
    void anAgentThatIsSlowToStopIsWokenToo() {
        world.type("^[122;5u");
        for (int i = 0; i < 100; i++) {
            world.pass(300);
        }

        assertThat(world.calls).hasSize(5).containsOnly("wake");
    }
}
