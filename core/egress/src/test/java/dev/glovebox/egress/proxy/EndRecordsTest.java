package dev.glovebox.egress.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.egress.Client;
import dev.glovebox.egress.Mock;
import dev.glovebox.egress.Rig;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;

class EndRecordsTest extends Rig {
    @Test
    void aRequestHasItsStatusAndSizes() throws IOException {
        allow("{host: a.test, approve: never}");
        a.script = (_, peer) -> Mock.write(peer, "HTTP/1.1 404 Not Found\r\nContent-Length: 4\r\n\r\nnone");

        https("a.test").post("/x", "x".repeat(100_000));

        assertThat(theEnd())
                .containsAllEntriesOf(Map.of("status", "404", "sent", "100000", "received", "4"))
                .containsKey("millis")
                .doesNotContainKey("reason");
    }

    @Test
    void aReplyThatIsCutShortSaysHowFarItGot() throws IOException {
        allow("{host: a.test}");
        a.script = (_, peer) -> {
            Mock.write(peer, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf");
            peer.close();
        };

        https("a.test").send("GET /", "");

        assertThat(theEnd())
                .containsAllEntriesOf(Map.of("status", "200", "received", "4"))
                .containsKey("reason");
    }

    @Test
    void aRequestThatTheProxyAnswersHasThatStatus() throws IOException {
        allow("{host: nowhere.test}");

        http("nowhere.test").get("/");
        assertThat(theEnd()).containsEntry("status", "502");

        http("b.test").get("/");
        assertThat(records().getLast().details()).containsEntry("status", "403");
    }

    @Test
    void aTunnelHasItsBytesAlsoWhenTheDaemonStops() throws IOException {
        mock(B + ":7", null).echo = true;
        allow("{host: b.test, port: 7, tunnel: true}");
        Client tunnel = new Client(connect("b.test", 7), "");
        tunnel.write("hello");
        tunnel.reader.rest().readNBytes(5);

        egress.close();

        assertThat(theEnd())
                .containsAllEntriesOf(Map.of("sent", "5", "received", "5"))
                .containsKey("reason");
    }

    private Map<String, String> theEnd() {
        eventually(() -> !ends().isEmpty());
        assertThat(ends()).hasSize(1);
        Map<String, String> details = ends().getFirst().details();
        assertThat(details)
                .containsEntry("request", Long.toString(records().getFirst().seq()));
        return details;
    }
}
