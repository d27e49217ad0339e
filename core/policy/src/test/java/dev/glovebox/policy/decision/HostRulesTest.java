package dev.glovebox.policy.decision;

import static dev.glovebox.policy.Cases.decide;
import static dev.glovebox.policy.Cases.judge;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Decision;
import dev.glovebox.policy.Cases;
import dev.glovebox.policy.EgressRoute;
import dev.glovebox.policy.Policy;
import dev.glovebox.policy.request.HostName;
import java.net.URI;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostRulesTest {
    private static final Judge JUDGE = judge(
            "{host: docs.test}",
            "{host: docs.test, paths: ['/admin/**', '/**/*.key'], deny: true}",
            "{host: docs.test, paths: [/admin/help, '/pub/v1/**']}",
            "{host: api.test, methods: [GET, POST], paths: [/v1/messages, '/v1/files/*'], secret: {name: KEY}}",
            "{host: read.test, methods: [GET]}",
            "{host: billing.test, approve: always}",
            "{host: free.test, approve: never}",
            "{host: free.test, methods: [DELETE], deny: true}",
            "{host: '*.wild.test'}",
            "{host: '*.deep.wild.test', deny: true}",
            "{host: ok.deep.wild.test}",
            "{host: tie.test}",
            "{host: tie.test, deny: true}",
            "{host: port.test, port: 8443}");

    @ParameterizedTest
    @CsvSource(textBlock = """
            ALLOW, GET https://docs.test/a?q=/admin/
            ALLOW, HEAD http://DOCS.test./
            ALLOW, OPTIONS https://docs.test/administrator
            ASK,   POST https://docs.test/a
            ASK,   GET https://docs.test/a?_method=DELETE
            ALLOW, POST https://docs.test/r.git/git-upload-pack
            DENY,  GET https://docs.test:8443/
            DENY,  GET https://docs.test/admin
            DENY,  GET https://docs.test/admin/users/1
            DENY,  GET https://docs.test/a/../admin/
            DENY,  GET https://docs.test//admin/x
            DENY,  GET https://docs.test/ADMIN/x
            DENY,  GET https://docs.test/%61dmin%2fx
            DENY,  GET https://docs.test/admin;v=1/x
            ALLOW, GET https://docs.test/admin/help
            DENY,  GET https://docs.test/pub/v1/server.key
            DENY,  CONNECT https://docs.test/
            DENY,  GET https://xdocs.test/
            DENY,  GET https://docs.test.other.test/
            ALLOW, POST https://api.test/v1/messages
            DENY,  POST http://api.test/v1/messages
            DENY,  DELETE https://api.test/v1/messages
            DENY,  GET https://api.test/v1/messages/
            DENY,  GET https://api.test/V1/messages
            ALLOW, GET https://api.test/v1/files/a
            DENY,  GET https://api.test/v1/files/
            DENY,  GET https://api.test/v1/files/a/b
            DENY,  GET https://api.test/v1/files/a%2Fb
            ASK,   GET https://billing.test/
            ALLOW, PUT https://free.test/
            DENY,  DELETE https://free.test/
            ALLOW, GET https://a.b.wild.test/
            DENY,  GET https://wild.test/
            DENY,  GET https://notwild.test/
            DENY,  GET https://a.deep.wild.test/
            ALLOW, GET https://ok.deep.wild.test/
            DENY,  GET https://tie.test/
            ALLOW, GET https://port.test:8443/
            DENY,  GET https://port.test/
            """)
    void decides(Decision expected, String request) {
        assertThat(decide(JUDGE, request)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            ASK,   GET https://docs.test/,             Upgrade: websocket
            ASK,   GET https://read.test/,             Upgrade: websocket
            ALLOW, GET https://api.test/v1/messages,   Upgrade: websocket
            ALLOW, GET http://docs.test/,              Upgrade: h2c
            ASK,   GET https://docs.test/,             X-HTTP-Method-Override: delete
            DENY,  GET https://read.test/,             X_HTTP_Method: DELETE
            DENY,  POST https://free.test/,            X-Method-Override: DELETE
            DENY,  GET https://docs.test/,             X-Original-URL: /admin
            ASK,   POST https://docs.test/git-upload-pack, Content-Type: application/json
            """)
    void aHeaderCanMakeAReadAWrite(Decision expected, String request, String header) {
        assertThat(decide(JUDGE, request, header)).isEqualTo(expected);
    }

    @Test
    void aGetWithABodyIsAWrite() {
        assertThat(JUDGE.decide(Cases.withUnreadBody(Cases.request("GET https://read.test/"))))
                .isInstanceOf(Verdict.Ask.class);
    }

    @Test
    void aRefusalNamesARuleThatWouldAllowIt() {
        var deny = (Verdict.Deny) JUDGE.decide(Cases.request("PUT https://api.test/v2/x?q=1"));
        String rule = deny.reason().substring(deny.reason().indexOf('{'));

        assertThat(rule).isEqualTo("{host: api.test, methods: [PUT], paths: [\"/v2/x\"]}");
        assertThat(decide(judge(rule), "PUT https://api.test/v2/x?q=1")).isEqualTo(Decision.ALLOW);
    }

    @Test
    void unlistedHoldsOnlyOtherHosts() {
        Judge judge = Judge.of(
                Policy.parse(
                        "unlisted: ask\negress: [{host: a.test, methods: [GET]}, {host: no.test, deny: true}, {host: '*', paths: [/x], deny: true}]"));

        assertThat(decide(judge, "GET https://b.test/")).isEqualTo(Decision.ASK);
        assertThat(decide(judge, "GET https://b.test/x")).isEqualTo(Decision.DENY);
        assertThat(decide(judge, "POST https://a.test/")).isEqualTo(Decision.DENY);
        assertThat(judge.admit(HostName.parse("b.test"), 443)).isInstanceOf(Admission.Inspect.class);
        assertThat(judge.admit(HostName.parse("no.test"), 443)).isInstanceOf(Admission.Refuse.class);
    }

    @Test
    void aNarrowerRuleKeepsTheUpstreamButNotTheSecret() {
        Judge judge = judge(
                "{host: a.test, upstream: 'http://127.0.0.1:9', secret: {name: KEY, format: 'Bearer {}'}}",
                "{host: a.test, paths: ['/public/**']}");

        assertThat(Cases.route(judge, "GET http://a.test/").secret().headerValue("v"))
                .isEqualTo("Bearer v");
        assertThat(Cases.route(judge, "GET http://a.test/public/x"))
                .isEqualTo(new EgressRoute(null, URI.create("http://127.0.0.1:9"), null, null));
        assertThat(decide(judge, "TRACE https://a.test/")).isEqualTo(Decision.DENY);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            Tunnel  | 5432 | {host: db.test, port: 5432, tunnel: true}
            Refuse  | 443  | {host: db.test, port: 5432, tunnel: true}
            Tunnel  | 443  | {host: db.test, tunnel: true}, {host: "*.test", deny: true}
            Refuse  | 443  | {host: "*.test", tunnel: true}, {host: db.test, deny: true}
            Refuse  | 443  | {host: db.test, tunnel: true}, {host: db.test, deny: true}
            Inspect | 443  | {host: db.test, tunnel: true}, {host: "*.test", paths: [/a], deny: true}
            Inspect | 443  | {host: db.test, tunnel: true}, {git: "https://db.test/a.git"}
            Inspect | 443  | {host: db.test, deny: true}, {host: db.test, paths: [/a]}
            Refuse  | 443  | {host: db.test, paths: [/a], deny: true}
            Inspect | 80   | {host: db.test}
            """)
    void admitsConnections(String expected, int port, String rules) {
        assertThat(judge(rules)
                        .admit(HostName.parse("db.test"), port)
                        .getClass()
                        .getSimpleName())
                .isEqualTo(expected);
    }
}
