package dev.glovebox.runtime.internal.timer;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import org.junit.jupiter.api.Test;

class TurnsTest {
    private static final Instant NOW = Instant.EPOCH;

    private final Turns turns = new Turns(1);

    @Test
    void theFirstToWaitGoesNextUnlessItStopsAsking() {
        assertThat(turns.tryTake("a", NOW)).isTrue();
        assertThat(turns.tryTake("b", NOW)).isFalse();
        assertThat(turns.tryTake("c", NOW)).isFalse();
        turns.giveBack("a");

        assertThat(turns.tryTake("a", NOW)).isFalse();
        assertThat(turns.tryTake("b", NOW)).isTrue();
        turns.giveBack("b");

        assertThat(turns.tryTake("a", NOW)).isFalse();
        assertThat(turns.tryTake("a", NOW.plusSeconds(2))).isTrue();
    }

    @Test
    void aStalledTurnRunsOut() {
        assertThat(turns.tryTake("stalled", NOW)).isTrue();
        assertThat(turns.tryTake("b", NOW.plusSeconds(29))).isFalse();
        assertThat(turns.tryTake("b", NOW.plusSeconds(31))).isTrue();
        turns.giveBack("stalled");
        assertThat(turns.tryTake("c", NOW.plusSeconds(31))).isFalse();
    }
}
