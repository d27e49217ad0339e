package dev.glovebox.egress.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.egress.http.Refusal;
import org.junit.jupiter.api.Test;

class UpstreamReplyTest {
    private static String refusal(String message, boolean toHead) {
        return new String(UpstreamReply.refusal(new Refusal(403, message), toHead), UTF_8);
    }

    @Test
    void putsTheFirstLineOfARefusalInTheStatusLineAsAscii() {
        assertThat(refusal("No caf\u00e9.\nAsk.", false))
                .startsWith("HTTP/1.1 403 Forbidden (Glovebox: No caf?.)\r\n")
                .endsWith("\r\n\r\nGlovebox: No caf\u00e9.\nAsk.\n");
    }

    @Test
    void shortensALongStatusLine() {
        assertThat(refusal("x".repeat(301), false))
                .startsWith("HTTP/1.1 403 Forbidden (Glovebox: " + "x".repeat(300) + "...)\r\n");
    }

    @Test
    void refusesAHeadRequestWithoutABody() {
        assertThat(refusal("No.", true)).contains("Content-Length: 14\r\n").endsWith("\r\n\r\n");
    }
}
