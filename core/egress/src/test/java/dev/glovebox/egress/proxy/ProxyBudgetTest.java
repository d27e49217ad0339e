package dev.glovebox.egress.proxy;

import static dev.glovebox.api.Principal.OPERATOR;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.egress.Client;
import dev.glovebox.egress.Mock;
import dev.glovebox.egress.ProxyLimits;
import dev.glovebox.egress.Rig;
import dev.glovebox.ledger.budget.Budget;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import java.io.IOException;
import java.util.Collections;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProxyBudgetTest extends Rig {
    private static final int ONE_REQUEST = ProxyLimits.CONNECTION_HEAP + ProxyLimits.SERVER_HEAP + 1024;

    private Budget budget;
    private Charge filler;

    @BeforeEach
    void openForAKey() {
        owner = agent();
        budget = ledger.budgets().of(owner);
        allow("{host: a.test, paths: [/graphql], graphql: {queries: allow}}", "{host: a.test, paths: [/, /control]}");
    }

    @AfterEach
    void allIsGivenBack() {
        filler.close();
        egress.close();
        ledger.approvals().forget("box");
        eventually(
                () -> Stream.of(Resource.HEAP, Resource.SLOTS, Resource.RECORDS).allMatch(it -> budget.used(it) == 0));
    }

    private void leave(Resource resource, long room) {
        filler = budget.charge(resource, "The test");
        filler.force(budget.limit(resource) - budget.used(resource) - room);
    }

    @ParameterizedTest
    @CsvSource({"SLOTS, open calls and connections", "HEAP, memory for calls"})
    void aConnectionPastTheBudgetIsToldSoAndOtherKeysGoOn(Resource resource, String limit) throws IOException {
        leave(resource, 0);

        assertRefused(https("a.test").get("/"), limit);
        assertRefused(http("a.test").get("/"), limit);

        owner = agent();
        allow("{host: a.test}");
        assertOnlyAIsReached();
    }

    @Test
    void onlyAFewConnectionsAreKeptOpenToBeToldSo() throws IOException {
        leave(Resource.SLOTS, 0);
        for (int i = 0; i < ProxyLimits.REFUSED_CONNECTIONS; i++) {
            connect("a.test", 80);
        }

        assertThat(connect("a.test", 80).getInputStream().read()).isEqualTo(-1);
    }

    @Test
    void aLargeHeadAndAJudgedBodyMustFit() throws IOException {
        leave(Resource.HEAP, ONE_REQUEST);

        assertRefused(https("a.test").get("/", Collections.nCopies(1000, "A: b").toArray(String[]::new)), "memory");
        egress.gates.forEach(each -> each.open.forEach(ProxyConnection::close));
        eventually(() -> gate.connections() == 0);
        String query = "{\"query\": \"{ viewer }" + " ".repeat(200_000) + "\"}";
        assertRefused(https("a.test").post("/graphql", query, "Content-Type: application/json"), "memory");
        assertThat(a.connections).hasValue(0);

        filler.close();
        assertThat(https("a.test")
                        .post("/graphql", query, "Content-Type: application/json")
                        .status())
                .isEqualTo(200);
    }

    @Test
    void aDownloadNeedsNoRoomForLargerBuffers() throws IOException {
        leave(Resource.HEAP, ONE_REQUEST);
        a.script = (_, peer) -> Mock.reply(peer, "", "x".repeat(1 << 20));

        assertThat(https("a.test").get("/").body()).hasSize(1 << 20);
        assertThat(budget.used(Resource.HEAP)).isLessThanOrEqualTo(budget.limit(Resource.HEAP));
    }

    @ParameterizedTest
    @CsvSource({"DISK, 50000, of disk", "RECORDS, 0, memory for records"})
    void aHeldRequestMustFit(Resource resource, long room, String limit) throws IOException {
        leave(resource, room);

        assertRefused(https("a.test").post("/", "x".repeat(60_000)), limit);
        assertThat(ledger.approvals().pending(OPERATOR)).isEmpty();
    }

    private static void assertRefused(Client.Answer answer, String limit) {
        assertThat(answer.body()).contains("this key's budget", limit);
        assertThat(answer.status()).isEqualTo(429);
    }
}
