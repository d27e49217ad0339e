package dev.glovebox.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.Decision;
import dev.glovebox.policy.decision.Judge;
import dev.glovebox.policy.yaml.Yaml;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RuleTemplateTest {
    private static final RuleTemplate ISSUES =
            template("{host: api.test, methods: [POST], paths: ['/repos/{arg.repo}/issues']}");
    private static final RuleTemplate PAGE = template("{host: '*.a.test', hostFromArg: url}");

    @ParameterizedTest
    @CsvSource(textBlock = """
            docs, /repos/docs/issues
            *,    /repos/%2A/issues
            **,   /repos/%2A%2A/issues
            a/b,  /repos/a%2fb/issues
            $1 é, /repos/%241%20%C3%A9/issues
            """)
    void anArgumentIsOneEscapedSegment(String argument, String path) {
        Judge judge = bound(ISSUES, Map.of("repo", argument));

        assertThat(Cases.decide(judge, "POST https://api.test" + path)).isEqualTo(Decision.ALLOW);
        assertThat(Cases.decide(judge, "POST https://api.test/repos/a/b/issues"))
                .isEqualTo(Decision.DENY);
        assertThat(Cases.decide(judge, "POST https://api.test/repos/site/issues"))
                .isEqualTo(Decision.DENY);
    }

    @Test
    void refusesAnArgumentThatIsMissingOrClimbs() {
        assertThatThrownBy(() -> ISSUES.bind(Map.of())).hasMessageContaining("needs the argument 'repo'");
        assertThatThrownBy(() -> ISSUES.bind(Map.of("repo", ".."))).hasMessageContaining("cannot be");
    }

    @Test
    void hostFromArgNarrowsAWildcardToOneHost() {
        Judge judge = bound(PAGE, Map.of("url", "https://Docs.a.test/a page#x"));

        assertThat(Cases.decide(judge, "GET https://docs.a.test/")).isEqualTo(Decision.ALLOW);
        assertThat(Cases.decide(judge, "GET https://other.a.test/")).isEqualTo(Decision.DENY);
        assertThatThrownBy(() -> PAGE.bind(Map.of("url", "https://b.test/.a.test")))
                .hasMessageContaining("may reach only");
        assertThatThrownBy(() -> PAGE.bind(Map.of("url", "https://x.a.test@b.test/")))
                .hasMessageContaining("not a host name");
    }

    @Test
    void describesItself() {
        assertThat(ISSUES.namesWrite()).isTrue();
        assertThat(PAGE.namesWrite()).isFalse();
        assertThat(ISSUES.arguments()).containsExactly("repo");
        assertThat(template(PAGE.toString()).arguments()).containsExactly("url");
    }

    private static RuleTemplate template(String rule) {
        return RuleTemplate.parseList(Yaml.parse("Manifest", "[" + rule + "]")).getFirst();
    }

    private static Judge bound(RuleTemplate template, Map<String, String> arguments) {
        return Judge.of(
                Policy.parse(Policy.of(List.of(template.bind(arguments))).text()));
    }
}
