package dev.glovebox.policy.decision;

import static dev.glovebox.policy.Cases.decide;
import static dev.glovebox.policy.Cases.judge;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Decision;
import dev.glovebox.policy.Cases;
import dev.glovebox.policy.EgressRoute;
import dev.glovebox.policy.request.GitPush;
import dev.glovebox.policy.request.Request;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GitRulesTest {
    private static final String APP = "git: 'https://git.test/acme/app.git'";
    private static final Request PUSH = Cases.request("POST https://git.test/acme/app.git/git-receive-pack");
    private static final String IDS = "a".repeat(40) + " " + "b".repeat(40) + " ";

    @ParameterizedTest
    @CsvSource(textBlock = """
            ALLOW, GET https://git.test/acme/app.git/info/refs?service=git-upload-pack
            ALLOW, GET https://git.test/acme/app/info/refs?service=git-upload-pack
            ALLOW, POST https://git.test/acme/app.git/git-upload-pack
            DENY,  GET https://git.test/acme/app.git/info/refs?service=git-receive-pack
            DENY,  POST https://git.test/acme/app.git/git-upload-pack?service=git-receive-pack
            DENY,  POST https://git.test/acme/app.git/git-receive-pack/
            DENY,  POST https://git.test/acme/app.git/GIT-RECEIVE-PACK
            DENY,  POST http://git.test/acme/app.git/git-receive-pack
            DENY,  GET https://git.test/acme/other.git/info/refs?service=git-upload-pack
            DENY,  GET https://git.test/acme/app.git/../other.git/info/refs?service=git-upload-pack
            DENY,  POST https://git.test/acme/app2.git/git-upload-pack
            ALLOW, POST https://git.test/acme/app.git/git-upload-archive
            DENY,  POST https://git.test/acme/other.git/git-upload-archive
            ALLOW, GET https://git.test/acme/app.git/objects/info/packs
            DENY,  PUT https://git.test/acme/app.git/objects/info/packs
            DENY,  GET https://git.test/acme/other.git/objects/pack/pack-0123456789abcdef0123456789abcdef01234567.pack
            DENY,  GET https://git.test/acme/other.git/objects/01/23456789abcdef0123456789abcdef01234567
            ALLOW, POST https://git.test/public/lib.git/git-upload-pack
            ALLOW, POST https://git.test/api/issues
            """)
    void aHostRuleNeverLoosensAGitRule(Decision expected, String request) {
        Judge judge = judge(
                "{" + APP + ", push: deny}", "{git: 'https://git.test/public/*'}", "{host: git.test, approve: never}");

        assertThat(decide(judge, request)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ALLOW | push: allow, branches: ["agent/*"] | refs/heads/agent/a/b
            ASK   | push: allow, branches: ["agent/*"] | refs/heads/main
            ASK   | push: allow, branches: ["agent/*"] | refs/heads/agent/a refs/heads/main
            ASK   | push: allow, branches: ["agent/*"] | refs/tags/agent/a
            ALLOW | push: allow, branches: ["refs/tags/v*"] | refs/tags/v1
            DENY  | push: allow, branches: ["agent/*"] | refs/heads/agent/../main
            ASK   | push: ask, branches: ["agent/*"]   | refs/heads/agent/a
            DENY  | push: ask, branches: ["agent/*"]   | refs/heads/main
            DENY  | push: deny, branches: [main]       | refs/heads/main
            ASK   | push: deny, branches: [main]       | refs/heads/other
            ALLOW | push: allow                        | refs/heads/main
            DENY  | push: deny                         | refs/heads/main
            """)
    void decidesAPushByBranch(Decision expected, String settings, String refs) {
        Verdict verdict = judge("{" + APP + ", " + settings + "}").decide(push(refs.split(" ", -1)));

        assertThat(Cases.decision(verdict)).isEqualTo(expected);
    }

    @Test
    void aRuleForAllBranchesDecidesTheOthers() {
        Judge judge = judge("{" + APP + ", push: deny}", "{" + APP + ", push: allow, branches: ['agent/*']}");

        assertThat(decide(judge, "GET https://git.test/acme/app.git/info/refs?service=git-receive-pack"))
                .isEqualTo(Decision.ALLOW);
        assertThat(judge.decide(push("refs/heads/agent/a"))).isInstanceOf(Verdict.Allow.class);
        assertThat(judge.decide(push("refs/heads/main"))).isInstanceOf(Verdict.Deny.class);
    }

    @ParameterizedTest
    @ValueSource(strings = {"{" + APP + "}", "{host: git.test}"})
    void theApproverSeesTheBranchesAndIsNotAskedAboutTheProbe(String rule) {
        assertThat(judge(rule).decide(Cases.withUnreadBody(PUSH))).isInstanceOf(Verdict.NeedsBody.class);
        assertThat(((Verdict.Ask) judge(rule).decide(push("refs/heads/main"))).summary())
                .isEqualTo("a push to main (aaaaaaaa..bbbbbbbb)");
        assertThat(judge(rule).decide(Cases.withBody(PUSH, "0000"))).isInstanceOf(Verdict.Allow.class);
    }

    @Test
    void refusesAPushThatItCannotReadInFull() {
        Judge judge = judge("{" + APP + ", push: allow}");
        String command = line(IDS + "refs/heads/a");

        assertThat(judge.decide(Cases.withBody(PUSH, line("shallow " + "c".repeat(40)) + command + "0000")))
                .isInstanceOf(Verdict.Allow.class);
        assertThat(List.of(
                        "",
                        command,
                        command + "00",
                        "0000" + command + "0000",
                        "zzzz",
                        "0001",
                        line("push-cert\0") + "0000"))
                .allSatisfy(body ->
                        assertThat(judge.decide(Cases.withBody(PUSH, body))).isInstanceOf(Verdict.Deny.class));
        assertThat(judge.decide(Cases.withBody(
                        Cases.request("POST " + PUSH.url(), "Content-Encoding: gzip"), command + "0000")))
                .isInstanceOf(Verdict.Deny.class);
    }

    @ParameterizedTest
    @ValueSource(strings = {"app", "app.git", "app/.git"})
    void eachSpellingOfARepositoryIsThatRepository(String spelling) {
        String url = "https://git.test/acme/";
        String all = "{git: '" + url + "**', push: allow}";
        String refs = "/info/refs?service=git-receive-pack";

        assertThat(decide(judge(all, "{" + APP + ", push: deny}"), "GET " + url + spelling + refs))
                .isEqualTo(Decision.DENY);
        assertThat(decide(judge(all, "{git: '" + url + spelling + "', push: deny}"), "GET " + url + "app" + refs))
                .isEqualTo(Decision.DENY);
    }

    @Test
    void optionsPassOnlyWhereEveryRefWould() {
        String commands = line(IDS + "refs/heads/agent/a\0 report-status-v2 push-options agent=git/2") + "0000";
        Request push = Cases.withBody(PUSH, commands + line("merge_request.auto_merge") + line("") + "0000PACK");
        String open = "{" + APP + ", push: allow}";
        Judge narrow = judge("{" + APP + ", push: allow, branches: ['agent/*']}");

        assertThat(((Verdict.Ask) narrow.decide(push)).summary())
                .isEqualTo("a push to agent/a (aaaaaaaa..bbbbbbbb) with the options 'merge_request.auto_merge', ''");
        assertThat(judge(open, "{" + APP + ", push: deny, branches: [main]}").decide(push))
                .isInstanceOf(Verdict.Ask.class);
        assertThat(judge(open).decide(push)).isInstanceOf(Verdict.Allow.class);
        assertThat(narrow.decide(Cases.withBody(PUSH, commands + "0000PACK"))).isInstanceOf(Verdict.Allow.class);
        assertThat(narrow.decide(Cases.withBody(PUSH, commands))).isInstanceOf(Verdict.Deny.class);
    }

    @Test
    void aPushInGzipIsJudgedByWhatItHolds() throws IOException {
        Judge judge = judge("{" + APP + ", push: allow, branches: ['agent/*']}");
        String allowed = line(IDS + "refs/heads/agent/a");

        assertThat(judge.decide(packed(allowed + "0000PACK"))).isInstanceOf(Verdict.Allow.class);
        assertThat(judge.decide(packed(line(IDS + "refs/heads/main") + "0000PACK")))
                .isInstanceOf(Verdict.Ask.class);
        assertThat(judge.decide(packed(allowed, "0000PACK"))).isInstanceOf(Verdict.Deny.class);
        assertThat(judge.decide(packed(allowed.repeat(GitPush.LARGEST / allowed.length() + 1) + "0000")))
                .isInstanceOf(Verdict.Deny.class);
    }

    private static Request packed(String... members) throws IOException {
        var body = new ByteArrayOutputStream();
        for (String member : members) {
            try (var gzip = new GZIPOutputStream(body)) {
                gzip.write(member.getBytes(StandardCharsets.UTF_8));
            }
        }
        return PUSH.withHeader("Content-Encoding", "gzip").withBody(body.toByteArray(), true);
    }

    @Test
    void aHostRuleCanTightenAGitRule() {
        String fetch = "POST https://git.test/acme/app.git/git-upload-pack";

        assertThat(decide(judge("{" + APP + "}", "{host: git.test, approve: always}"), fetch))
                .isEqualTo(Decision.ASK);
        assertThat(decide(judge("{" + APP + "}", "{host: git.test, methods: [POST], deny: true}"), fetch))
                .isEqualTo(Decision.DENY);
        assertThat(decide(judge("{" + APP + "}", "{host: git.test, deny: true}"), fetch))
                .isEqualTo(Decision.ALLOW);
    }

    @Test
    void aGitSecretIsBasicAuthenticationUnlessSet() {
        EgressRoute route = Cases.route(
                judge("{" + APP + ", secret: {name: T}}"), "POST https://git.test/acme/app.git/git-upload-pack");

        assertThat(route.secret().headerValue("v")).isEqualTo("Basic eC1hY2Nlc3MtdG9rZW46dg==");
    }

    @Test
    void explainsAPushByItsBranches() {
        Judge judge = judge("{" + APP + ", push: allow, branches: ['agent/*'], secret: {name: T}}");

        assertThat(Explanation.of(judge, PUSH, List.of("agent/a")))
                .returns(Decision.ALLOW, Explanation::verdict)
                .returns("T", Explanation::secret);
        assertThat(Explanation.of(judge, PUSH, List.of()).reason())
                .isEqualTo("It waits for approval, as a push to main.");
    }

    private static Request push(String... refs) {
        String commands = IntStream.range(0, refs.length)
                .mapToObj(i -> line(IDS + refs[i] + (i == 0 ? "\0 report-status side-band-64k" : "")))
                .collect(Collectors.joining());
        return Cases.withBody(PUSH, commands + "0000PACK");
    }

    private static String line(String text) {
        return "%04x%s".formatted(text.length() + 4, text);
    }
}
