package dev.glovebox.policy.decision;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Decision;
import dev.glovebox.policy.Cases;
import dev.glovebox.policy.request.Request;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.json.JsonMapper;

class GraphqlTest {
    private static final Judge JUDGE = Cases.judge("{host: api.test, paths: [/graphql], graphql: {}}");
    private static final Request POST = Cases.request("POST https://api.test/graphql");

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{ viewer { login } }",
                "query mutation { mutation }",
                "# mutation { a }\r\nquery { a }",
                "{ a(s: \"} mutation { b \\\" \") }",
                "{ a(s: \"\"\"\n} mutation { \" b\"\"\") }",
                "{ a(s: \"\", n: -1.5e+3) }",
                "query Q($a: In = {b: [{c: 1}]}) @live { ...F } fragment F on T { a }"
            })
    void passesQueries(String document) {
        assertThat(send(document)).isEqualTo(Decision.ALLOW);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "mutation { a }",
                ",\uFEFFmutation{a}",
                "subscription { a }",
                "{ a } mutation { b }",
                "{ a(s: \"#\") } mutation { b }",
                "{ a(s: \"\\\\\") } mutation { b }",
                "{ a } #\r mutation { b }",
                "{ a } #\u2028 mutation { b }",
                "{ a(s: \"\"\"\\\"\"\") } mutation { b(s: \"\"\") }",
                "query Q($a: In = {b: 1}) { a } mutation { b }",
                "{ a ",
                "{ a ) }",
                "type T { a: Int }",
                ""
            })
    void holdsMutationsAndWhatItCannotRead(String document) {
        assertThat(send(document)).isEqualTo(Decision.ASK);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ALLOW | {"query": "query A {a} mutation B {b}", "operationName": "A", "variables": {"query": "mutation {c}"}}
            ASK   | {"query": "query A {a} mutation B {b}", "operationName": "B"}
            ASK   | {"query": "query A {a} mutation B {b}", "operationName": null}
            ASK   | {"query": "query A {a} mutation A {b}", "operationName": "A"}
            ALLOW | [{"query": "{a}"}, {"query": "{b}"}]
            ASK   | [{"query": "{a}"}, {"query": "mutation {b}"}]
            ASK   | {"query": "\\u006dutation {b}"}
            ASK   | {"query": "mutation {b}", "query": "{a}"}
            ASK   | {"query": "{a}", "Query": "mutation {b}"}
            ASK   | {"query": "{a}"} {"query": "mutation {b}"}
            ASK   | {"query": "{a}", "extensions": {"persistedQuery": {"sha256Hash": "00"}}}
            ASK   | {"id": "7"}
            ASK   | 7
            """)
    void readsTheEnvelope(Decision expected, String json) {
        assertThat(Cases.decision(JUDGE.decide(Cases.withBody(POST, json)))).isEqualTo(expected);
    }

    @Test
    void readsTheUrl() {
        assertThat(Cases.decide(JUDGE, "GET https://api.test/graphql?query=query+%7Ba%7D"))
                .isEqualTo(Decision.ALLOW);
        assertThat(Cases.decide(JUDGE, "GET https://api.test/graphql?query=%6Dutation%7Ba%7D"))
                .isEqualTo(Decision.ASK);
        assertThat(Cases.decide(JUDGE, "GET https://api.test/graphql?query={a}&query=mutation{a}"))
                .isEqualTo(Decision.ASK);
        assertThat(Cases.decide(JUDGE, "GET https://api.test/graphql", "Upgrade: websocket"))
                .isEqualTo(Decision.ASK);
    }

    @Test
    void trustsABodyOnlyWhereTheServerWillReadTheSame() {
        String query = "{\"query\": \"{a}\"}";

        assertThat(JUDGE.decide(Cases.withUnreadBody(POST))).isInstanceOf(Verdict.NeedsBody.class);
        assertThat(List.of(
                        POST.withBody(query.getBytes(StandardCharsets.UTF_8), false),
                        Cases.withBody(Cases.request("POST https://api.test/graphql?query=mutation{b}"), query),
                        Cases.withBody(
                                Cases.request("POST " + POST.url(), "Content-Type: application/x-www-form-urlencoded"),
                                query),
                        Cases.withBody(
                                Cases.request("POST " + POST.url(), "Content-Type: application/json; charset=utf-7"),
                                query),
                        Cases.withBody(POST, "[".repeat(100_000))))
                .allSatisfy(request -> assertThat(JUDGE.decide(request)).isInstanceOf(Verdict.Ask.class));
    }

    private static Decision send(String document) {
        return Cases.decision(
                JUDGE.decide(Cases.withBody(POST, JsonMapper.shared().writeValueAsString(Map.of("query", document)))));
    }
}
