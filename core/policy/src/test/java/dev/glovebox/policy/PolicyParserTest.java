package dev.glovebox.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.glovebox.api.Decision;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Sizes;
import dev.glovebox.policy.decision.Judge;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class PolicyParserTest {
    @Test
    void readsEveryKey() {
        Policy policy = Policy.parse(Cases.EVERY_KEY);

        assertThat(policy.isolation()).containsExactly(Isolation.MICROVM, Isolation.GVISOR);
        assertThat(policy.limits()).isEqualTo(new Limits(2, Sizes.GIB, 8500000001L, Duration.ofHours(2), 20, 200));
        assertThat(policy.images()).containsExactly("base");
        assertThat(policy.volumes()).containsExactly("notes");
        assertThat(policy.previewsOpen()).isTrue();
        assertThat(policy.unlisted()).isEqualTo(Decision.ASK);
        assertThat(policy.approvals())
                .isEqualTo(new ApprovalSettings(ApprovalSettings.Mode.DENY, Duration.ofMinutes(90), true));
        assertThat(policy.egress()).hasSize(9);
        assertThat(Policy.parse(policy.text())).isEqualTo(policy);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"", "\uFEFF", "# nothing\r\n", "---\n", "~", "[]", "{}", "egress:", "egress: []", "egress: null"
            })
    void everyEmptyShapeAllowsNothing(String text) {
        assertThat(Policy.parse(text)).isEqualTo(Policy.NONE);
        assertThat(Cases.decide(Judge.of(Policy.parse(text)), "GET https://a.test/"))
                .isEqualTo(Decision.DENY);
    }

    @Test
    void aFileAsPeopleSaveItHasTheSameDigest() {
        String saved = "\uFEFF---\r\n"
                + Cases.EVERY_KEY
                        .replace("\n", " \r\n")
                        .replace("docs.example.com", "Docs.EXAMPLE.com.")
                        .replace("[GET, POST]", "[post, Get]")
                        .replace("true", "True");

        assertThat(Policy.parse(saved).digest())
                .isEqualTo(Policy.parse(Cases.EVERY_KEY).digest());
        assertThat(Policy.parse(saved.replace("5432", "5433")).digest())
                .isNotEqualTo(Policy.parse(saved).digest());
    }

    @Test
    void readsAServersNameInAnyLetterCase() {
        assertThat(Policy.parse("mcp: [{server: Glovebox, tools: []}]").allowsTool("glovebox", "sandbox_exec"))
                .isFalse();
    }

    static Stream<Arguments> mistakes() {
        return Stream.of(
                arguments("\negres: []", "line 2: unknown key 'egres'. Did you mean 'egress'?"),
                arguments(
                        "egress:\n- host: a.test\n  method: [GET]",
                        "line 3: unknown key 'method'. Did you mean 'methods'?"),
                arguments("egress:\n- hots: a.test", "line 2: unknown key 'hots'. Did you mean 'host'?"),
                arguments("egress:\n- a.test", "line 2: a rule starts with 'host:'"),
                arguments("egress:\n  host: a.test", "line 1: 'egress' must be a list"),
                arguments("egress:\n- host: a.test\n  registry: npm", "exactly one of"),
                arguments("egress:\n- host: a.test\n  host: b.test", "line 3: 'host' is already set on line 2"),
                arguments("egress:\n- host: *.a.test", "Put quotes around a value that starts with *"),
                arguments("egress:\n- host: a.*.test", "wildcard stands only in front"),
                arguments("egress:\n- host: https://a.test/x", "no scheme, port or path"),
                arguments("egress:\n- host: 10.0.0.1", "'upstream'"),
                arguments("egress:\n- host:", "'host' has no value"),
                arguments("egress:\n- host: a.test\n  paths: []", "line 3: 'paths' is empty"),
                arguments("egress:\n- host: a.test\n  methods:", "line 3: 'methods' is empty"),
                arguments("egress:\n- host: a.test\n  methods: GET, POST", "[GET, POST]"),
                arguments("egress:\n- host: a.test\n  deny:", "'deny' has no value"),
                arguments("egress:\n- {host: a.test, deny: maybe}", "true or false"),
                arguments("egress:\n- {host: a.test, paths: [v1]}", "starts with a slash"),
                arguments("egress:\n- {host: a.test, paths: ['/a**']}", "** stands alone"),
                arguments("egress:\n- {host: a.test, port: 70000}", "from 1 to 65535"),
                arguments("egress:\n- {host: a.test, tunnel: true, paths: [/a]}", "'paths' has no meaning"),
                arguments("egress:\n- {host: a.test, hostFromArg: url}", "unknown key 'hostFromArg'"),
                arguments("egress:\n- {host: a.test, upstream: 'http://b.test/path'}", "no path or password"),
                arguments("egress:\n- {host: a.test, upstream: 'http://b.test/../**'}", "end it with /**"),
                arguments("egress:\n- {host: a.test, tunnel: true, upstream: 'tcp://b.test:1/**'}", "no path"),
                arguments("egress:\n- {host: a.test, secret: {name: A, format: Bearer}}", "{} for the value"),
                arguments("egress:\n- {host: a.test, secret: {name: A, header: Host}}", "can carry a secret"),
                arguments("egress:\n- git: git@a.test:acme/app.git", "SSH cannot be inspected"),
                arguments("egress:\n- registry: pip", "Valid here: npm, pypi, maven, apt, cargo, go"),
                arguments("egress:\n- {registry: npm, packages: [@acme/x]}", "quotes around a value"),
                arguments("egress:\n\t- host: a.test", "Indent with spaces"),
                arguments("egress:\n- {host: a.test\n", "not valid YAML"),
                arguments("egress:\n- {host: a.test, paths: [!admin /x]}", "YAML tag"),
                arguments("egress:\n- host:\u00a0a.test", "line 2: it holds U+00A0"),
                arguments("egress:\n- {host: a.test, deny: true, paths: [/admin\u200b]}", "U+200B"),
                arguments("egress:\n- {host: a.test, deny: true, methods: [DELTE]}", "'DELTE' is not an HTTP method"),
                arguments("egress:\n- host: a.test\n  paths: /a, /b", "line 3: '/a, /b' is not a path pattern"),
                arguments("```yaml\negress: []\n```", "Markdown fence"),
                arguments("unlisted: allow", "Valid here: deny, ask"),
                arguments("limits: {memory: lots}", "line 1: 'lots' is not a size"),
                arguments("limits: {memory: 512}", "'memory' needs a unit"),
                arguments("egress:\n- {host: a.test, secret: API_KEY}", "written as {name: ...}"),
                arguments("version: 2\nnovel: true", "version 1"),
                arguments("unlisted: ask\n---\negress: []", "line 3: a second YAML document"),
                arguments("\n\na\0b: 1", "line 3: YAML does not allow the character U+0000"),
                arguments("\"\\e[2J\": 1", "unknown key '\\u{1b}[2J'"),
                arguments("images: " + "[".repeat(100_000), "nested more than 32 deep"),
                arguments("#" + "x".repeat(300_000), "limit of 256KiB"),
                arguments("images: &a [*a]", "earlier &anchor"),
                arguments(
                        IntStream.range(0, 25)
                                .mapToObj(i -> "k%d: &k%1$d [*k%d, *k%2$d]\n".formatted(i + 1, i))
                                .collect(Collectors.joining("", "k0: &k0 x\n", "")),
                        "aliases expand"));
    }

    @ParameterizedTest(name = "{1}")
    @MethodSource("mistakes")
    void namesTheMistake(String text, String message) {
        assertThatThrownBy(() -> Policy.parse(text))
                .hasFieldOrPropertyWithValue("code", ErrorCode.INVALID_POLICY)
                .hasMessageContaining(message);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{git: 'https://bot:hunter2@a.test/x.git'}",
                "{host: a.test, upstream: 'http://bot:hunter2@b.test'}",
                "{host: a.test, secret: {name: sk-hunter2}}"
            })
    void doesNotRepeatACredentialThatWasPastedIn(String rule) {
        assertThatThrownBy(() -> Cases.rules(rule))
                .hasMessageContaining("line 1")
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void followsAliases() {
        assertThat(Cases.rules("{host: a.test, paths: &p [/x]}", "{host: b.test, paths: *p}"))
                .isEqualTo(Cases.rules("{host: a.test, paths: [/x]}", "{host: b.test, paths: [/x]}"));
    }

    @Test
    void aDamagedFileIsRefusedClearlyOrReadsBackTheSame() {
        Random random = new Random(1);
        int read = 0;
        for (int i = 0; i < 600; i++) {
            StringBuilder text = new StringBuilder(Cases.EVERY_KEY);
            int at = random.nextInt(text.length());
            text.replace(
                    at,
                    at + random.nextInt(3),
                    Cases.pick(random, "", " ", "\n", ":", "*", "&a ", "\"", "\\", "{", "]", "%", "é", "/", "."));
            Policy policy;
            try {
                policy = Policy.parse(text.toString());
            } catch (GloveboxException e) {
                assertThat(e).hasMessageStartingWith("Policy, line ");
                continue;
            }
            assertThat(Policy.parse(policy.text())).as(text.toString()).isEqualTo(policy);
            read++;
        }
        assertThat(read).isBetween(50, 550);
    }

    @Test
    void shorthandsAddRules() {
        Policy policy = Cases.rules("{host: a.test}").allowing(List.of("A.test,https://b.test:8443/"), List.of("NPM"));

        assertThat(policy).isEqualTo(Cases.rules("{host: a.test}", "{host: b.test, port: 8443}", "{registry: npm}"));
        assertThatThrownBy(() -> policy.allowing(List.of("a.test/docs"), List.of()))
                .hasMessageContaining("policy file");
        assertThatThrownBy(() -> policy.allowing(List.of("a.test, deny: true"), List.of()))
                .hasMessageContaining("not a host name");
        assertThatThrownBy(() -> policy.allowing(List.of(), List.of("mvn"))).hasMessageContaining("'maven'");
    }

    @Test
    void warnsOfWildcardsThatOpenSomething() {
        assertThat(Cases.rules(
                                "{host: '*.a.test', secret: {name: K}}",
                                "{host: '*.b.test', deny: true}",
                                "{host: c.test}")
                        .warnings())
                .hasSize(2)
                .allMatch(warning -> warning.contains("*.a.test"));
    }

    @Test
    void limitsToolsByServer() {
        Policy policy = Policy.parse(Cases.EVERY_KEY);

        assertThat(policy.allowsTool("issues", "list_issues")).isTrue();
        assertThat(policy.allowsTool("issues", "create_issue")).isFalse();
        assertThat(policy.allowsTool("wiki", "edit")).isTrue();
        assertThat(policy.allowsTool("other", "edit")).isFalse();
        assertThat(policy.allowsTool("glovebox", "sandbox_exec")).isTrue();
        assertThat(Policy.parse("mcp: [{server: glovebox, tools: }]").allowsTool("glovebox", "sandbox_exec"))
                .isFalse();
    }
}
