package dev.glovebox.egress.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.support.BlockInput;
import dev.glovebox.egress.Client;
import dev.glovebox.egress.Mock;
import dev.glovebox.egress.ProxyLimits;
import dev.glovebox.egress.Rig;
import dev.glovebox.egress.http.StreamPair;
import dev.glovebox.egress.tls.CertificateAuthority;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.policy.Policy;
import dev.glovebox.policy.decision.Judge;
import java.io.IOException;
import java.net.Socket;
import java.time.Clock;
import java.util.List;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.Test;

class ContainmentTest extends Rig {
    @Test
    void refusesAnUnlistedHostWithItsReasonAndNeverLooksItUp() throws Exception {
        allow("{host: a.test}");

        for (Client client : List.of(https("b.test"), http("b.test"), https("canary.denied.test"))) {
            Client.Answer answer = client.get("/x");
            assertThat(answer.status()).isEqualTo(403);
            assertThat(answer.body()).contains("No rule", "{host: ");
        }

        assertThat(lookups).isEmpty();
        assertThat(trail())
                .containsExactly(
                        "deny GET https://b.test/x",
                        "deny GET http://b.test/x",
                        "deny GET https://canary.denied.test/x");
        assertOnlyAIsReached();
    }

    @Test
    void letsNothingLeaveUnderAnEmptyPolicy() throws Exception {
        for (Judge empty : List.of(
                new Judge(null, null, true), Judge.of(Policy.parse("")), Judge.of(Policy.parse("egress:")), rules())) {
            open(empty);
            assertThat(https("b.test").get("/").status()).isEqualTo(403);
        }

        assertThat(trail()).hasSize(4);
        allow("{host: a.test}");
        assertOnlyAIsReached();
    }

    @Test
    void refusesOtherProtocolsWhetherOrNotTheClientSpeaksFirst() throws Exception {
        allow("{host: a.test}");
        Client silent = new Client(connect("b.test", 22), "");
        Client speaking = new Client(connect("b.test", 5432), "");
        Client allowed = new Client(connect("a.test", 443), "");
        speaking.write("\0");
        allowed.write("\0");

        assertThat(speaking.rest()).contains("No rule", "b.test:5432");
        assertThat(silent.rest()).contains("No rule", "b.test:22");
        assertThat(allowed.rest()).contains("tunnel: true");
        assertThat(trail()).containsExactlyInAnyOrder("deny b.test:22", "deny b.test:5432", "deny a.test:443");
        assertThat(dialled).isEmpty();
        assertOnlyAIsReached();
    }

    @Test
    void refusesNamesThatCouldBeReadInTwoWays() throws Exception {
        allow("{host: a.test}");
        List<String> odd = List.of(
                "a.test\0.b.test",
                "a.test\r\nX: y",
                "a.test@b.test",
                "a%2etest",
                "[a.test]",
                "a.test..",
                "\u0430.test",
                "xa.test",
                "a.test.b.test",
                A,
                "184549377",
                "0x0b000001",
                "::1",
                "");

        for (String name : odd) {
            assertThat(new Client(connect(name, 80), "a.test").get("/").status())
                    .as(name)
                    .isEqualTo(403);
        }

        assertThat(trail()).hasSameSizeAs(odd).allMatch(line -> line.startsWith("deny"));
        assertThat(dialled).isEmpty();
        assertThat(new Client(connect("A.Test.", 80), "a.TEST.:80").get("/").body())
                .isEqualTo("ok");
        assertThat(plainA.seen.getFirst().headers().get("Host")).isEqualTo("a.test");
    }

    @Test
    void wantsTheConnectionTlsAndEveryRequestToNameOneHost() throws Exception {
        allow("{host: a.test}", "{host: b.test}");
        Client second = https("a.test");
        assertThat(second.get("/first").status()).isEqualTo(200);
        second.write("GET /second HTTP/1.1\r\nHost: b.test\r\n\r\n");

        assertThat(second.answer().status()).isEqualTo(403);
        assertThat(https("a.test").get("https://b.test/absolute").status()).isEqualTo(403);
        assertThat(new Client(secure(connect("a.test", 443), "b.test", false), "a.test")
                        .get("/sni")
                        .body())
                .contains("must agree");
        assertThat(new Client(connect("a.test", 80), "a.test:8080").get("/port").status())
                .isEqualTo(403);
        assertThat(a.lines()).containsExactly("GET /first");
        assertThat(trail()).filteredOn(line -> line.startsWith("deny")).hasSize(4);
        assertOnlyAIsReached();
    }

    @Test
    void readsAHandshakeThatArrivesByteByByte() throws Exception {
        allow("{host: a.test}");
        Socket socket = connect(
                "a.test",
                443,
                duplex -> new StreamPair(
                        new BlockInput() {
                            @Override
                            protected int readSome(byte[] bytes, int offset, int length) throws IOException {
                                return duplex.input().read(bytes, offset, Math.min(length, 1));
                            }
                        },
                        duplex.output(),
                        duplex));
        SSLSocket tls = secure(socket, "a.test", true);

        assertThat(new Client(tls, "a.test").get("/").body()).isEqualTo("ok");
        assertThat(tls.getApplicationProtocol()).isEqualTo("http/1.1");
    }

    @Test
    void verifiesTheServersCertificate() throws Exception {
        names.put("misnamed.test", List.of(A));
        names.put("unknown.test", List.of("11.0.0.3"));
        CertificateAuthority other = CertificateAuthority.open(home.resolve("other.pem"), Clock.systemUTC());
        Mock unknown = mock("11.0.0.3:443", other.contextFor("unknown.test"));
        allow("{host: misnamed.test}", "{host: unknown.test}");

        assertThat(https("misnamed.test").get("/").body()).contains("TLS failed");
        assertThat(https("unknown.test").get("/").status()).isEqualTo(502);
        assertThat(a.seen).isEmpty();
        assertThat(unknown.seen).isEmpty();
        assertThat(trail()).contains("failed GET https://unknown.test/");

        allow("{host: unknown.test, ca: '%s'}".formatted(write("other.crt", pem(other))));
        assertThat(https("unknown.test").get("/").body()).isEqualTo("ok");
    }

    @Test
    void dialsNothingIfAnyAnswerIsNotPublic() throws Exception {
        allow("{host: a.test}", "{host: a.test, port: 9, tunnel: true}");
        for (String inside : List.of(
                "127.0.0.1",
                "0.0.0.0",
                "10.0.0.1",
                "169.254.0.9",
                "100.64.0.1",
                "::1",
                "fc00::1",
                "::ffff:10.0.0.1",
                "64:ff9b::a00:1")) {
            names.put("a.test", List.of(A, inside));
            assertThat(http("a.test").get("/").body()).as(inside).contains("not public");
            assertThat(connect("a.test", 9).getInputStream().read()).isEqualTo(-1);
        }
        assertThat(dialled).isEmpty();
        assertThat(trail()).contains("deny GET http://a.test/", "deny a.test:9");

        lookups.clear();
        names.put("a.test", List.of(A));
        assertOnlyAIsReached();
        assertThat(lookups).containsExactly("a.test");
        assertThat(dialled).containsExactly(A + ":443");
    }

    @Test
    void followsNoRedirect() throws Exception {
        allow("{host: a.test, paths: [/moved, /control]}");
        plainA.script = (_, peer) ->
                Mock.write(peer, "HTTP/1.1 302 Found\r\nLocation: https://b.test/\r\nContent-Length: 0\r\n\r\n");

        assertThat(http("a.test").get("/moved").headers().get("Location")).isEqualTo("https://b.test/");
        assertThat(https("b.test").get("/").status()).isEqualTo(403);
        assertThat(trail()).contains("deny GET https://b.test/");
        assertOnlyAIsReached();
    }

    @Test
    void sendsOnlyWhatItJudgedAndRecorded() throws Exception {
        allow("{host: a.test, methods: [GET, POST]}", "{host: a.test, paths: ['/admin/**'], deny: true}");
        String host = " HTTP/1.1\r\nHost: a.test\r\n";
        String smuggled = "0\r\n\r\nGET /admin/x" + host + "\r\n";
        List<String> bad = List.of(
                "GET /x/../admin/y" + host + "\r\n",
                "GET /x/%2e%2e/admin/y" + host + "\r\n",
                "GET /x%2f..%2fadmin/y" + host + "\r\n",
                "GET /" + host + "Host: a.test\r\n\r\n",
                "GET / HTTP/1.1\r\n\r\n",
                "POST /" + host + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n" + smuggled,
                "POST /" + host + "Content-Length: 5\r\nContent-Length: 50\r\n\r\n" + smuggled,
                "POST /" + host + "Transfer-Encoding: gzip, chunked\r\n\r\n" + smuggled,
                "POST /" + host + "Transfer-Encoding : chunked\r\n\r\n" + smuggled,
                "POST / HTTP/1.0\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n" + smuggled,
                "GET /" + host + "X: a\rY: b\r\n\r\n",
                "GET /" + host + "Upgrade: spdy/3\r\nConnection: Upgrade\r\n\r\n",
                "GET /" + host + "X: " + "x".repeat(ProxyLimits.HEADERS) + "\r\n\r\n",
                "GET /" + "x".repeat(ProxyLimits.REQUEST_LINE) + host + "\r\n",
                "CONNECT b.test:443" + host + "\r\n",
                "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
        for (String request : bad) {
            Client client = http("a.test");
            client.write(request);
            assertThat(client.answer().status())
                    .as(EgressAudit.shorten(request))
                    .isIn(400, 403);
            assertThat(client.rest()).isEmpty();
        }
        assertThat(trail()).hasSameSizeAs(bad);

        Client client = http("a.test");
        client.write("GET /x/./%79/../z?q=%2F" + host + "X: " + "x".repeat(ProxyLimits.HEADERS - 100) + "\r\n\r\n"
                + "POST /p" + host + "Connection: Content-Length, Host\r\nContent-Length: " + smuggled.length()
                + "\r\n\r\n" + smuggled);
        assertThat(List.of(client.answer().status(), client.answer().status())).containsOnly(200);
        assertThat(plainA.lines()).containsExactly("GET /x/z?q=%2F", "POST /p");
        assertThat(plainA.seen.getLast().body()).isEqualTo(smuggled);
        assertThat(trail())
                .filteredOn(line -> line.startsWith("allow"))
                .containsExactly("allow GET http://a.test/x/z?q=%2F", "allow POST http://a.test/p");
    }

    @Test
    void neverDialsTheDaemonsOwnListeners() throws Exception {
        String upstream = "upstream: 'http://127.0.0.1:%d'".formatted(plainA.port());
        allow(
                "{host: own.test, %s}".formatted(upstream),
                "{host: own.test, port: 9, tunnel: true, %s}".formatted(upstream));

        try (var _ = egress.protect(plainA.port())) {
            assertThat(http("own.test").get("/").body()).contains("Glovebox itself listens");
            assertThat(connect("own.test", 9).getInputStream().read()).isEqualTo(-1);
        }

        assertThat(dialled).isEmpty();
        assertThat(trail()).contains("deny GET http://own.test/", "deny own.test:9");
        assertThat(http("own.test").get("/").body()).isEqualTo("ok");
    }

    @Test
    void takesNoHostOrRouteFromAnAgentsOwnPolicy() throws Exception {
        Policy own = Policy.parse(
                "egress: [{host: b.test}, {host: a.test, upstream: 'http://127.0.0.1:%d', secret: {name: KEY, header: X-Key}}]"
                        .formatted(b.port()));
        open(new Judge(Policy.parse("egress: [{host: a.test}]"), own, false));

        assertThat(https("b.test").get("/").body()).contains("the key's policy");
        assertOnlyAIsReached();
        assertThat(a.seen.getFirst().headers().get("X-Key")).isNull();
    }

    @Test
    void recordsARequestBeforeItIsSentAndRefusesOneThatItCannotRecord() throws Exception {
        allow("{host: a.test}");
        a.script = (_, peer) -> Mock.reply(peer, "", trail().toString());
        Client client = https("a.test");

        assertThat(client.get("/first").body()).isEqualTo("[allow GET https://a.test/first]");
        assertThat(records().getFirst())
                .extracting(AuditRecord::key, AuditRecord::sandbox, AuditRecord::rule, AuditRecord::policy)
                .containsExactly(
                        "operator",
                        "box",
                        "{host: a.test}",
                        rules("{host: a.test}").digest());

        ledger.close();
        assertThat(client.get("/second").status()).isEqualTo(503);
        assertThat(a.lines()).containsExactly("GET /first");
        ledger = Ledger.open(home, Clock.systemUTC());
    }

    @Test
    void limitsASandboxsConnectionsButNotItsNeighbours() throws Exception {
        allow("{host: a.test}");
        for (int i = 0; i < ProxyLimits.CONNECTIONS_PER_SANDBOX; i++) {
            connect("a.test", 80);
        }

        assertThat(http("a.test").get("/").status()).isEqualTo(429);
        assertThat(records())
                .singleElement()
                .satisfies(record -> assertThat(record.details().get("reason")).contains("Too many"));
        Gate full = gate;
        allow("{host: a.test}");
        assertOnlyAIsReached();
        full.close();
        eventually(() -> full.connections() == 0);
    }
}
