package dev.glovebox.egress.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.Approval;
import dev.glovebox.api.Principal;
import dev.glovebox.egress.Client;
import dev.glovebox.egress.Mock;
import dev.glovebox.egress.Rig;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.policy.Policy;
import dev.glovebox.policy.decision.Judge;
import java.io.IOException;
import java.time.Clock;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HeldRequestTest extends Rig {
    @Test
    void sendsAWriteOnceAfterApprovalAndLooksNothingUpBefore() throws Exception {
        allow("{host: a.test, secret: {name: KEY, header: X-Key}}");
        Client client = https("a.test");
        client.send("POST /issues", "", "Transfer-Encoding: chunked", "Expect: 100-continue");
        assertThat(client.answer().status()).isEqualTo(100);
        client.write(Mock.chunk("hel") + Mock.chunk("lo") + "0\r\n\r\n");

        Approval approval = pending();
        assertThat(approval)
                .extracting(Approval::sandbox, Approval::method, Approval::url, Approval::body)
                .containsExactly("box", "POST", "https://a.test/issues", "hello");
        assertThat(approval.toString()).doesNotContain(CANARY);
        assertThat(lookups).isEmpty();
        approve(approval);

        assertThat(client.answer().body()).isEqualTo("ok");
        assertThat(trail()).containsExactly("ask POST https://a.test/issues", "allow POST https://a.test/issues");
        assertThat(records().getLast().approver()).isEqualTo("operator");

        client.send("POST /issues", "hello");
        ledger.approvals().deny(Principal.OPERATOR, pending().id());
        assertThat(client.answer().body()).contains("denied");
        assertThat(trail()).containsOnlyOnce("deny POST https://a.test/issues");
        assertThat(a.seen).singleElement().satisfies(seen -> {
            assertThat(seen.body()).isEqualTo("hello");
            assertThat(seen.headers().get("X-Key")).isEqualTo(CANARY);
        });
    }

    @Test
    void keepsAnApprovalForTheIdenticalRetryOfAClientThatLeft() throws Exception {
        allow("{host: a.test}");
        Client impatient = https("a.test");
        impatient.send("POST /x", "body", "A: 1", "B: 2");
        Approval approval = pending();
        impatient.close();
        eventually(() -> gate.connections() == 0);
        approve(approval);

        egress.close();
        ledger.close();
        egress = null;
        ledger = Ledger.open(home, Clock.systemUTC());
        open(Judge.of(Policy.parse("{approvals: {mode: deny}, egress: [{host: a.test}]}")));

        assertThat(https("a.test").post("/x", "changed", "A: 1", "B: 2").body()).contains("glovebox approve");
        assertThat(a.connections).hasValue(0);
        assertThat(https("a.test").post("/x", "body", "B: 2", "A: 1").status()).isEqualTo(200);
        assertThat(https("a.test").post("/x", "body", "B: 2", "A: 1").status()).isEqualTo(403);
        assertThat(a.seen).hasSize(1);
    }

    @Test
    void givesOneApprovalToOneOfTwoIdenticalRequests() throws Exception {
        allow("{host: a.test}");
        https("a.test").send("POST /x", "body");
        https("a.test").send("POST /x", "body");
        eventually(() -> trail().size() == 2);

        Approval first = pending();
        approve(first);

        assertThat(pending().id()).isNotEqualTo(first.id());
        eventually(() -> !a.seen.isEmpty());
        assertThat(trail()).filteredOn(line -> line.startsWith("allow")).hasSize(1);
    }

    @Test
    void coversAMethodAndPathWithAnApprovalForTheSandbox() throws Exception {
        allow("{host: a.test}");
        Client client = https("a.test");
        client.send("POST /x", "one");
        ledger.approvals().approve(Principal.OPERATOR, pending().id(), Approval.Scope.SANDBOX);

        assertThat(List.of(client.answer().status(), client.post("/x", "two").status()))
                .containsOnly(200);
        client.send("POST /y", "three");
        assertThat(pending().body()).isEqualTo("three");
        assertThat(a.seen).map(Mock.Seen::body).containsExactly("one", "two");
    }

    @Test
    void aRetryUnderAStandingApprovalSpendsItsOwnYes() throws Exception {
        open(Judge.of(Policy.parse("{approvals: {mode: deny}, egress: [{host: a.test}]}")));
        for (String body : List.of("one", "two")) {
            assertThat(https("a.test").post("/x", body).status()).isEqualTo(403);
        }
        String first = ledger.approvals().pending(Principal.OPERATOR).getFirst().id();
        ledger.approvals().approve(Principal.OPERATOR, first, Approval.Scope.SANDBOX);

        for (String body : List.of("new", "two", "one", "two")) {
            assertThat(https("a.test").post("/x", body).status()).isEqualTo(200);
        }
        ledger.approvals()
                .forget(ledger.approvals().get(Principal.OPERATOR, first).sandbox());

        assertThat(a.seen).map(Mock.Seen::body).containsExactly("new", "two", "one", "two");
        assertThat(trail()).noneMatch(line -> line.startsWith("deny"));
    }

    @Test
    void refusesARequestThatNobodyApprovesInTime() throws Exception {
        open(Judge.of(Policy.parse("{approvals: {expire: 100ms}, unlisted: ask}")));

        assertThat(https("b.test").get("/").body()).contains("in time");
        assertThat(trail()).containsExactly("ask GET https://b.test/", "deny GET https://b.test/");
        assertThat(lookups).isEmpty();
    }

    @Test
    void judgesByTheBodyAndStillSendsAllOfIt() throws Exception {
        allow("{host: a.test, paths: [/graphql], graphql: {queries: allow, mutations: ask}}");
        Client client = https("a.test");
        String query = "{\"query\": \"{ viewer }\"}";
        String mutation = "{\"query\": \"mutation { star }\"}";

        assertThat(client.post("/graphql", query, "Content-Type: application/json")
                        .status())
                .isEqualTo(200);
        client.send("POST /graphql", mutation, "Content-Type: application/json");
        approve(pending());

        assertThat(client.answer().status()).isEqualTo(200);
        assertThat(a.seen).map(Mock.Seen::body).containsExactly(query, mutation);
    }

    @ParameterizedTest
    @ValueSource(strings = {"hold", "deny"})
    void givesOneVerdictToARequestWhoseClientHasGone(String mode) throws Exception {
        open(Judge.of(Policy.parse("{approvals: {mode: %s}, egress: [{host: a.test}]}".formatted(mode))));
        Client client = https("a.test");
        client.send("POST /x", "body");
        assertThat(pending()).returns(mode.equals("hold"), Approval::waiting).returns("worker", Approval::sandboxName);
        client.close();
        eventually(() -> gate.connections() == 0);
        assertThat(pending().waiting()).isFalse();

        ledger.approvals().deny(Principal.OPERATOR, pending().id());

        assertThat(trail()).containsExactly("ask POST https://a.test/x", "deny POST https://a.test/x");
    }

    @Test
    void endsWhatANewPolicyNoLongerAllowsAndNothingElse() throws Exception {
        mock(B + ":7", null).echo = true;
        a.script = (_, peer) -> Mock.write(peer, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
        allow("{host: a.test}", "{host: b.test, port: 7, tunnel: true}");
        Client held = http("a.test");
        Client stream = https("a.test");
        Client tunnel = new Client(connect("b.test", 7), "");
        Client kept = http("a.test");
        held.send("POST /held", "body");
        stream.send("GET /stream", "");
        stream.head();
        tunnel.write("x");
        assertThat(tunnel.reader.rest().read()).isEqualTo('x');
        assertThat(kept.get("/kept").status()).isEqualTo(200);
        Approval approval = pending();

        gate.setPolicies(rules("{host: a.test, methods: [GET], paths: [/kept]}"));
        approve(approval);

        assertThat(held.rest()).isEmpty();
        assertThat(tunnel.rest()).isEmpty();
        assertThatThrownBy(() -> stream.reader.body().read()).isInstanceOf(IOException.class);
        assertThat(kept.get("/kept").status()).isEqualTo(200);
        assertThat(plainA.lines()).containsOnly("GET /kept");
        eventually(() -> a.open.get() == 0);
    }
}
