package dev.glovebox.mcp;

import static dev.glovebox.api.Principal.OPERATOR;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.KeyInfo;
import dev.glovebox.ledger.Keys;
import dev.glovebox.policy.Policy;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class BridgeKeysTest {
    @AutoClose
    private final FakeGateway home = new FakeGateway();

    private final Keys keys = home.fake.runtime().ledger().keys();
    private final BridgeKeys bridges = new BridgeKeys(keys);

    @Test
    void eachHasANameOfItsOwn() {
        assertThat(List.of(create().name(), create().name()))
                .doesNotHaveDuplicates()
                .allMatch(name -> name.startsWith("mcp-serve-"));
    }

    @Test
    void aWatchedKeyEndsAfterFifteenSilentMinutesOfTheDaemonsOwnTime() {
        String killed = create().id();
        String alive = create().id();
        String older = create().id();
        home.mcp().renewBridgeKey(OPERATOR, killed, true);
        home.mcp().renewBridgeKey(OPERATOR, older, false);
        home.advance(Duration.ofHours(9));

        for (int minute = 1; minute < 15; minute++) {
            assertThat(keys.isLive(killed)).isTrue();
            home.mcp().renewBridgeKey(OPERATOR, alive, true);
            home.advance(Duration.ofMinutes(1));
        }

        assertThat(Stream.of(killed, alive, older).map(keys::isLive)).containsExactly(false, true, true);
    }

    private KeyInfo create() {
        return bridges.create(OPERATOR, Policy.NONE).info();
    }
}
