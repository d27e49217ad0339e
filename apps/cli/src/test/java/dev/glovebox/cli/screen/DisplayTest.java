package dev.glovebox.cli.screen;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.TerminalSize;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a program's output does to the terminal. */
class DisplayTest {
    private static final String PREFIX = "\035";

    private final FakeWorld world = new FakeWorld(true);

    @ParameterizedTest
    @ValueSource(
            strings = {
                "é沙😀\r\n\t\b\007",
                "^[38;2;1;2;3m^[4:3m^[m",
                "^[2K^[1A^[G^[5;7H^[2J^[3J",
                "^[1;9r^M^7^8",
                "^(0q^(B",
                "^[?2026h^[?25l^[?1004h^[?1003h^[?1006h^[?2026l",
                "^[>1u",
                "^[>4;2m",
                "^[5 q",
                "^[?69h^[42;80s^[s^[?69l",
                "^[32;1;1;9;9$x",
                "^]0;title\007",
                "^]8;id=1;https://example.com/^\\link^]8;;^\\",
                "^[6n^[c^[>0q^[?u^[?2026$p^[14t^[?996n^]11;?\007^]4;1;?^\\"
            })
    void whatTheAgentsNeedPasses(String output) throws Exception {
        assertThat(world.output(output)).isEqualTo(output);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "^]52;c;Y2FuYXJ5\007",
                "^]52;c;?^\\",
                "^]1337;File=:AA==\007",
                "^]5113;ac=send^\\",
                "^]9;note\007",
                "^]10;#000000\007",
                "^]4;1;#000000\007",
                "^]7;file:///\007",
                "^[21t",
                "^[8;1;1t",
                "^[23;0t",
                "^[5i",
                "\005",
                "^P$qm^\\",
                "^_Ga=q^\\",
                "^Ptmux;^^]52;c;?\007^\\",
                "^[?2004l",
                "^[?2048h",
                "^%@",
                "^[1?2h",
                "^[999999b",
                "\u009b\u009d\u0090",
                "^[3\030"
            })
    void whatReachesBeyondTheScreenIsDropped(String output) throws Exception {
        assertThat(world.output("a" + output + "b")).isEqualTo("ab");
    }

    @Test
    void anEndlessSequenceIsDroppedWhole() throws Exception {
        assertThat(world.output("^]0;" + "x".repeat(20_000) + "\007after")).isEqualTo("after");
    }

    @Test
    void aLinkToAFileIsOnlyText() throws Exception {
        assertThat(world.output("^]8;;file:///etc/hosts\007x")).isEqualTo("^]8;;^\\x");
    }

    @Test
    void aNoticeSplitsNoSequenceOrCharacter() throws Exception {
        assertThat(world.output("^[3")).isEmpty();
        assertThat(world.waiting("a")).contains("\007", "^]0;glovebox: 1 request waits", "^[24H", "http://a.test/a^8");
        assertThat(world.output("1m")).isEqualTo("^[31m");

        world.screen.output(new byte[] {(byte) 0xc3});
        assertThat(world.waiting()).doesNotContain("waits", "\ufffd").contains("^[24H");
        world.screen.output(new byte[] {(byte) 0xa9});
        assertThat(world.shown()).isEqualTo("é");
    }

    @Test
    void theNoticeOutlastsWhatTheProgramDoesAndTheTitleComesBack() throws Exception {
        world.waiting("a");

        assertThat(world.output("^[r^[99;2H^]2;mine\007")).isEqualTo("^[1;23r^[23;2H");
        assertThat(world.output("^[2J")).contains("1 request waits");
        assertThat(world.waiting()).contains("^]0;mine\007");
    }

    @Test
    void theNoticeWaitsForASavedCursorButNotForEver() throws Exception {
        world.output("^7");
        assertThat(world.waiting("a")).doesNotContain("^7");
        assertThat(world.output("^8")).startsWith("^8^7");

        assertThat(world.output("^7^[2J")).isEqualTo("^7^[2J");
        assertThat(world.pass(300)).contains("1 request waits");
    }

    @Test
    void aTiedCommandKeepsItsLastRowUntilTheFirstNotice() throws Exception {
        var tied = new FakeWorld(false);
        assertThat(tied.output("^[r^[24H")).isEqualTo("^[r^[24H");

        tied.waiting("a");

        assertThat(tied.calls).containsExactly("80x23");
    }

    @Test
    void thePageHasNoModeOfTheProgramsAndPutsEachBack() throws Exception {
        world.output("^[>1u^[>5u^[>4;2m^[?1002h^[?2026h^[?7l");

        assertThat(world.type(PREFIX)).startsWith("^[<u^[>4m^[?1002l^[?2026l^[?7h^7^[?1049h");
        assertThat(world.type("\r")).contains("^[?1049l^8^[>4;2m^[?1002h^[?2026h^[?7l^[>5u");
        assertThat(world.output("^[<u")).isEqualTo("^[<u^[>1u");
    }

    @Test
    void thePageHasNoMarginsAndPutsThemBack() throws Exception {
        world.output("^[?69h^[42;80s");

        assertThat(world.type(PREFIX)).startsWith("^[?69l");
        assertThat(world.type("\r")).contains("^[?69h^7^[42;80s^8");
    }

    @Test
    void theUserIsToldOnceApprovalsCanNoLongerBeShown() {
        world.screen.approvalsLost("Too many requests.");

        assertThat(world.shown()).contains("\007", "^[24H", "no longer shown");
        assertThat(world.type(PREFIX)).contains("no longer shown", "`glovebox approvals`");
    }

    @Test
    void outputWaitsWhileThePageIsOpen() throws Exception {
        world.type(PREFIX);
        Thread program = Thread.ofPlatform().start(() -> {
            try {
                world.screen.output("held".getBytes(UTF_8));
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        });
        while (program.isAlive() && program.getState() != Thread.State.WAITING) {
            Thread.onSpinWait();
        }
        world.screen.input(new byte[] {'\r'});
        program.join();

        assertThat(world.shown()).containsSubsequence("^[?1049l", "held").containsOnlyOnce("held");
    }

    @Test
    void anAlternateScreenIsDrawnAgainWithoutItsQueriesOrElseByTheProgram() throws Exception {
        world.output("^[?1049hpicture^[6n\007");
        world.type(PREFIX);
        assertThat(world.type("\r")).contains("picture").doesNotContain("^[6n", "\007", "^[?1049l");
        assertThat(world.calls).isEmpty();

        world.screen.output("x".repeat(1 << 20).getBytes(UTF_8));
        world.shown();
        world.type(PREFIX);
        assertThat(world.type("\r")).doesNotContain("xxx");
        world.pass(300);
        assertThat(world.calls).containsExactly("79x23", "80x23");
    }

    @Test
    void aResizeUnderThePageReachesTheProgramAfterIt() {
        world.type(PREFIX);
        world.screen.resized(new TerminalSize(100, 30));
        assertThat(world.calls).isEmpty();

        assertThat(world.type("\r")).contains("^[1;29r");
        assertThat(world.calls).containsExactly("100x29");
    }

    @Test
    void aReplayAsksTheTerminalNothing() throws Exception {
        world.screen.beginReplay();
        assertThat(world.output("old^[6n^[c^]11;?\007\007^[?1h")).endsWith("old^[?1h");
        world.screen.endReplay();

        assertThat(world.output("^[6n")).endsWith("^[6n");
    }

    @Test
    void closingUndoesEverythingAlsoFromThePage() throws Exception {
        world.output("^[?1049h^[>1u^[?25l^[?1003h^=");
        world.type(PREFIX);
        world.screen.close(false);

        assertThat(world.shown())
                .containsSubsequence("^[>1u", "^[<u^[?1049l", "^[?25h^[?1003l^>^[?2004l", "^[r", "^[23;0t");
        assertThat(world.output("late")).isEmpty();
    }

    @Test
    void noNoiseGetsAForbiddenSequenceThroughOrBreaksTheScreen() throws Exception {
        String[] pieces =
                "^ ^ ^[ ^] ^P ^\\ \007 \030 ? > < ; : 0 2 52 21 1049 t h l r u m M H c 8 é \n \u009d".split(" ", -1);
        var random = new Random(1);
        for (int round = 0; round < 2000; round++) {
            var noise = new StringBuilder();
            random.ints(40, 0, pieces.length).forEach(i -> noise.append(pieces[i]));

            assertThat(world.output(noise.toString())).doesNotContain("^]52", "^[21t", "^P", "^c", "\u009d");
            world.type(noise.toString());
        }
    }
}
