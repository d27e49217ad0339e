package dev.glovebox.server.ops;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.LoggingEvent;
import java.io.IOException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.event.KeyValuePair;

class LogEncoderTest {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aGuestsTextStartsNoEventAndSteersNoTerminal(boolean json) {
        String hostile = "said\n{\"level\":\"error\"}\u001b[2J\u009b";
        var event = new LoggingEvent(
                "", new LoggerContext().getLogger("a.B"), Level.WARN, "It {}", new IOException(hostile), new Object[] {
                    hostile
                });
        event.addKeyValuePair(new KeyValuePair("name", hostile));

        String text = new String(new LogEncoder(json).encode(event), UTF_8);

        assertThat(text).contains("It said", "IOException: said").doesNotContain("\u001b", "\u009b");
        assertThat(text.lines().filter(line -> !line.startsWith("  "))).hasSize(1);
    }
}
