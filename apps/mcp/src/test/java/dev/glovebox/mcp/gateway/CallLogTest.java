package dev.glovebox.mcp.gateway;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.runtime.fake.Checks.eventually;
import static dev.glovebox.runtime.fake.Checks.inBackground;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.mcp.FakeGateway;
import dev.glovebox.mcp.TestClient;
import dev.glovebox.mcp.protocol.McpJson;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.node.ObjectNode;

class CallLogTest {
    @AutoClose
    private final FakeGateway home = new FakeGateway();

    private final TestClient alice = home.client("alice");

    @BeforeEach
    void addServer() {
        home.add("tools: {plain: {}}");
        home.fake.runtime().ledger().secrets().set(OPERATOR, "STORED", "stored-canary");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{'token': 'canary'}",
                "{'nested': [{'privateKey': {'pem': 'canary'}}]}",
                "{'X-Api-Key': 'canary'}",
                "{'fields': [{'name': 'Authorization', 'value': 'canary'}]}",
                "{'note': 'use ghp_canary0123456789'}",
                "{'url': 'https://me:canary@example.com/'}",
                "{'script': 'export DB_PASSWORD=canary'}",
                "{'note': 'is stored-canary right?'}",
                "{'stored-canary': 1}"
            })
    void aRecordShowsTheArgumentsWithoutTheirCredentials(String hidden) {
        ObjectNode params = TestClient.params("plain", "city", "Oslo");
        params.withObjectProperty("arguments")
                .setAll(McpJson.parse(hidden.replace('\'', '"').getBytes(UTF_8)));

        assertThat(alice.text(params)).isEqualTo("ran");

        assertThat(arguments()).contains("\"city\":\"Oslo\"", "[hidden]").doesNotContain("canary");
    }

    @Test
    void longArgumentsAreCutButNeverInsideASecret() {
        ObjectNode params = TestClient.params("plain", "edge", "x".repeat(250) + "stored-canary");
        IntStream.range(0, 100)
                .forEach(n -> params.withObjectProperty("arguments").put("a" + n, "y".repeat(5000)));

        alice.text(params);

        assertThat(arguments())
                .contains("xxx[hidden]", "yyy")
                .doesNotContain("stor")
                .hasSizeLessThan(3000);
    }

    @Test
    void eachCallHasOneEndWithItsOutcomeAndDuration() {
        alice.ok("plain", "forms", "1");
        alice.fails("plain", "crash", "");
        var held = inBackground(() -> alice.request("tools/call", TestClient.params("plain", "hold", "")));
        eventually(() -> assertThat(home.server.received()).hasSize(3));
        alice.cancel();
        held.join();

        eventually(() -> assertThat(home.audit("mcp.result"))
                .map(end -> end.details().get("outcome"))
                .containsExactly("ok", "failed", "cancelled"));
        assertThat(home.audit("mcp.result").getFirst().details())
                .containsEntry("millis", "40000")
                .containsEntry(
                        "call", String.valueOf(home.audit("mcp.call").getFirst().seq()));
    }

    @Test
    void aCallThatTheLastDaemonLeftOpenEndsAtTheNextStart() {
        long call = home.fake
                .runtime()
                .ledger()
                .audit()
                .append(AuditEvent.of("mcp.call")
                        .by(alice.key())
                        .subject("s/plain")
                        .awaitingEnd());

        home.restart();
        home.restart();

        assertThat(home.audit("mcp.result"))
                .singleElement()
                .satisfies(end -> assertThat(end.details())
                        .containsEntry("outcome", "lost")
                        .containsEntry("call", String.valueOf(call)));
    }

    private String arguments() {
        return home.audit("mcp.call").getLast().details().get("arguments");
    }
}
