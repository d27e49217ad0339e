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
        turns.giveBack();

        assertThat(turns.tryTake("a", NOW)).isFalse();
        assertThat(turns.tryTake("b", NOW)).isTrue();
        turns.giveBack();

        assertThat(turns.tryTake("a", NOW)).isFalse();
        assertThat(turns.tryTake("a", NOW.plusSeconds(2))).isTrue();
    }
}
