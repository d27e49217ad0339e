package dev.glovebox.cli.commands.rights;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TimesTest {
    private static final Clock CLOCK = Clock.fixed(Instant.parse("2030-01-31T12:00:00Z"), ZoneOffset.ofHours(2));

    @ParameterizedTest
    @CsvSource(textBlock = """
            8h,                         2030-01-31T04:00:00Z
            2 days ago,                 2030-01-29T12:00:00Z
            2030-01-30,                 2030-01-29T22:00:00Z
            2030-01-30 08:00,           2030-01-30T06:00:00Z
            2030-01-30t08:00:01.5z,     2030-01-30T08:00:01.5Z
            2030-01-30 08:00:00 -05:00, 2030-01-30T13:00:00Z
            """)
    void readsTimesAsPeopleTypeThem(String typed, Instant meant) {
        assertThat(Times.parse(typed, CLOCK)).isEqualTo(meant);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "01/02/2030", "2030-02-30", "1893456000", "20300130", "soon"})
    void refusesWhatItWouldHaveToGuess(String typed) {
        assertThatThrownBy(() -> Times.parse(typed, CLOCK)).hasMessageContaining("is not a time");
    }
}
