package dev.glovebox.egress.proxy;

import static dev.glovebox.api.Principal.OPERATOR;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Approval;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Decision;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Role;
import dev.glovebox.egress.Client;
import dev.glovebox.egress.Mock;
import dev.glovebox.egress.Rig;
import dev.glovebox.ledger.budget.Resource;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What is open ends with the right that it was opened under, and nothing else does. */
class RevocationTest extends Rig {
    private static final String TUNNEL = "{host: b.test, port: 7, tunnel: true}";
    private static final String[] UPGRADE = {"Connection: Upgrade", "Upgrade: websocket"};

    private Principal agent;
    private Client tunnel;
    private Client download;
    private Client upload;
    private Client webSocket;
    private Client held;
    private Client idle;
    private Approval standing;

    @BeforeEach
    void openOneOfEachKind() throws IOException {
        agent = agent();
        owner = new Principal("internal:mcp/" + agent.id(), agent.name(), Role.OPERATOR);
        mock(B + ":7", null).echo = true;
        a.script = (seen, peer) -> {
            switch (seen.line()) {
                case "GET /download" -> Mock.write(peer, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
                case "GET /ws" -> {
                    Mock.write(peer, "HTTP/1.1 101 Switching Protocols\r\n\r\n");
                    peer.input().transferTo(peer.output());
                }
                default -> Mock.reply(peer, "", "ok");
            }
        };
        allow(
                "{host: a.test, paths: [/upload], approve: never, secret: {name: KEY, header: X-Key}}",
                "{host: a.test, paths: [/download, /ws, /held, /idle]}",
                TUNNEL);

        tunnel = new Client(connect("b.test", 7), "");
        assertEchoes(tunnel);
        download = https("a.test");
        download.send("GET /download", "");
        download.head();
        webSocket = https("a.test");
        webSocket.send("GET /ws", "", UPGRADE);
        standing = ledger.approvals().approve(OPERATOR, pending().id(), Approval.Scope.SANDBOX);
        webSocket.head();
        assertEchoes(webSocket);
        idle = https("a.test");
        idle.get("/idle");
        upload = https("a.test");
        upload.send("PUT /upload", "", "Content-Length: 9", "Expect: 100-continue");
        upload.head();
        held = https("a.test");
        held.send("POST /held", "body");
        pending();
        eventually(() -> ends().size() == 1);
    }

    @Test
    void aRemovedKeyEndsEverything() throws IOException {
        ledger.keys().revoke(OPERATOR, agent.id());

        assertKeyHasEnded();
    }

    @Test
    void anExpiredKeyEndsEverything() throws IOException {
        ledger.keys().renew(OPERATOR, agent.id(), Duration.ZERO);

        assertKeyHasEnded();
    }

    private void assertKeyHasEnded() throws IOException {
        assertEnded(Gate.KEY_ENDED, "b.test:7", "/download", "/upload", "/ws");
        eventually(() -> gate.connections() == 0 && ledger.budgets().used(Resource.RECORDS) == 0);
        assertThat(trail())
                .filteredOn(line -> line.startsWith("deny"))
                .containsExactly("deny POST https://a.test/held");
        assertThat(ledger.approvals().allStanding(OPERATOR)).isEmpty();
        assertThat(List.of(Resource.HEAP, Resource.SLOTS))
                .map(ledger.budgets()::used)
                .containsOnly(0L);
        assertThat(https("a.test").get("/idle").body()).contains(Gate.KEY_ENDED);
    }

    @Test
    void aNarrowerPolicyEndsThemAndRefusesNothing() throws IOException {
        gate.setPolicies(rules());

        assertEnded("new policy", "b.test:7", "/download", "/upload", "/ws");
        eventually(() -> gate.connections() == 0);
        assertThat(held.rest() + idle.rest()).isEmpty();
        assertThat(pending().waiting()).isFalse();
        assertThat(records()).map(AuditRecord::verdict).containsOnly(Decision.ALLOW, Decision.ASK);
    }

    @Test
    void aRemovedSecretEndsTheRequestsThatCarryIt() throws IOException {
        ledger.secrets().remove(OPERATOR, "KEY");

        assertEnded("secret KEY was removed", "/upload");
        assertThat(upload.rest()).isEmpty();
        assertEchoes(webSocket);
    }

    @Test
    void aWithdrawnApprovalEndsWhatItLetThrough() throws IOException {
        Client later = https("a.test");
        later.send("GET /ws", "", UPGRADE);
        later.head();

        ledger.approvals().deny(OPERATOR, standing.id());

        assertEnded("approval was withdrawn", "/ws", "/ws");
        assertThat(webSocket.rest() + later.rest()).isEmpty();
        assertEchoes(tunnel);
        assertThat(idle.get("/idle").status()).isEqualTo(200);
    }

    private void assertEnded(String reason, String... subjects) {
        eventually(() -> ends().size() > subjects.length);
        assertThat(ends().stream().skip(1))
                .allSatisfy(end -> assertThat(end.details().get("reason")).contains(reason))
                .map(end -> end.subject().replaceFirst(".*a\\.test", ""))
                .containsExactlyInAnyOrder(subjects);
    }

    private static void assertEchoes(Client client) throws IOException {
        client.write("x");
        assertThat(client.reader.rest().read()).isEqualTo('x');
    }
}
