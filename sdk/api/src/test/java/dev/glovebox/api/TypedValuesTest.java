package dev.glovebox.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TypedValuesTest {
    @ParameterizedTest
    @CsvSource({
        "512m,536870912",
        "512MB,536870912",
        "512 MiB,536870912",
        "1.5GiB,1610612736",
        "2gi,2147483648",
        "7,7",
        "7b,7"
    })
    void readsSizes(String text, long bytes) {
        assertThat(Sizes.parse(text)).isEqualTo(bytes);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "0", "-1g", "1,5g", "lots", "1gg", "999999999999999t"})
    void refusesWhatIsNoSize(String text) {
        assertThatThrownBy(() -> Sizes.parse(text)).hasMessageContainingAll("'" + text + "'", "512m");
    }

    @ParameterizedTest
    @CsvSource({"90s,1m30s", "1h30m,1h30m", "1H 30M,1h30m", "1.5h,1h30m", "45,45s", "2 days,2d", "250ms,250ms"})
    void readsAndWritesDurations(String text, String normal) {
        assertThat(Durations.format(Durations.parse(text))).isEqualTo(normal);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "0s", "-5s", "1h30", "5 6", "1 5m", "soon", "5x", "99999d"})
    void refusesWhatIsNoDuration(String text) {
        assertThatThrownBy(() -> Durations.parse(text)).hasMessageContainingAll("'" + text + "'", "1h30m");
    }

    @Test
    void writesSizesForPeople() {
        assertThat(Stream.of(0L, 1023L, 1536L, 8 * Sizes.GIB).map(Sizes::format))
                .containsExactly("0B", "1023B", "1.5KiB", "8GiB");
    }

    @Test
    void showsWhatATerminalWouldObeyOrHide() {
        String hostile = "a\033[2J" + Character.toString(0x202e) + "b\n";

        assertThat(SafeText.line(hostile)).isEqualTo("a\\u{1b}[2J\\u{202e}b\\n");
        assertThat(SafeText.block(hostile)).isEqualTo("a\\u{1b}[2J\\u{202e}b\n");
    }

    @Test
    void aTypedEscapeDoesNotLookLikeARealOne() {
        assertThat(SafeText.line("a\\nb\nc\\\n")).isEqualTo("a\\\\nb\\nc\\\\\\n");
        assertThat(SafeText.line("\\u{1b}\\d")).isEqualTo("\\\\u{1b}\\d");
        assertThat(SafeText.block("\\n")).isEqualTo("\\n");
    }

    @Test
    void showsMarksThatDrawNothingButKeepsAnEmojiWhole() {
        for (int mark : new int[] {0x200b, 0x2066, 0x9b, 0x17b4, 0x180b, 0xfe0f, 0xe0041}) {
            assertThat(SafeText.line("a" + Character.toString(mark))).isEqualTo("a\\u{%x}", mark);
        }
        String selector = Character.toString(0xfe0f);
        String heart = Character.toString(0x2764) + selector;
        assertThat(SafeText.line(heart + selector)).isEqualTo(heart + "\\u{fe0f}");
    }

    @Test
    void readsLevelsInOrderAndNamesAWrongOne() {
        assertThat(Isolation.parseList("MicroVM, gvisor")).containsExactly(Isolation.MICROVM, Isolation.GVISOR);
        assertThatThrownBy(() -> Isolation.parseList("gvisor,docker")).hasMessageContaining("'docker'");
    }
}
