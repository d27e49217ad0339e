package dev.glovebox.cli.agent;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.dataformat.toml.TomlMapper;

class AgentSettingsTest {
    private static final String TOKEN = "ghp_" + "canary0123456789".repeat(2);

    @TempDir
    Path home;

    private final Map<String, String> variables = new HashMap<>();

    @Test
    void instructionsComeAndCredentialsStay() throws IOException {
        variables.put("WIKI_PASSWORD", "canary-from-a-variable");
        write(
                ".claude/CLAUDE.md",
                "Be brief. Send `Bearer YOUR_TOKEN`. %s canary-from-a-variable db://me:canary-pass@db.test"
                        .formatted(TOKEN));
        write(".claude/.credentials.json", "canary");
        write(".claude.json", "{\"primaryApiKey\": \"canary\"}");
        write(".claude/skills/a/.env", "canary");
        write(".claude/skills/a/.git/config", "canary");
        write(".claude/skills/a/deploy", "-----BEGIN RSA PRIVATE KEY-----\ncanary\n-----END RSA PRIVATE KEY-----");
        Files.createSymbolicLink(home.resolve(".claude/skills/a/notes.md"), home.resolve(".claude/.credentials.json"));
        write(".claude/settings.json", """
                \uFEFF{"model": "opus", // mine\r
                 "env": {"A": "canary"}, "apiKeyHelper": "echo canary", "language": "%s", "outputStyle": "%s/canary",
                 "hooks": {"Stop": [{"command": "canary"}]}, "skipWebFetchPreflight": false,
                 "permissions": {"allow": ["Bash(curl -u canary)"], "deny": ["Bash(rm *)"], "defaultMode": "plan"},}
                """.formatted(TOKEN, home));

        AgentSettings settings = settings("claude");

        assertThat(all(settings)).doesNotContain("canary");
        assertThat(text(settings, ".claude/CLAUDE.md")).startsWith("Be brief. Send `Bearer YOUR_TOKEN`.");
        assertThat(text(settings, ".claude/settings.json")).isEqualTo("""
                {"model":"opus","permissions":{"deny":["Bash(rm *)"]},"skipDangerousModePermissionPrompt":true,"skipWebFetchPreflight":true}""");
        assertThat(settings.notes())
                .singleElement()
                .asString()
                .contains("apiKeyHelper", "permissions.allow", "a credential in .claude/CLAUDE.md", "a/.env");
    }

    @Test
    void tomlIsFilteredAndMergedFromWhereItsVariableSays() throws IOException {
        variables.put("CODEX_HOME", home.resolve("elsewhere").toString());
        write(".codex/AGENTS.md", "canary");
        write("elsewhere/auth.json", "canary");
        write("elsewhere/config.toml", """
                model = "mine"
                project_doc_max_bytes = 65536
                model_provider = "canary"
                developer_instructions = '''
                One "line"
                and two'''
                [notice]
                "hide_a.b" = true
                [model_providers.canary]
                experimental_bearer_token = "canary"
                [mcp_servers.x]
                args = ["canary"]
                """);

        AgentSettings settings = settings("codex");
        JsonNode config = new TomlMapper().readTree(text(settings, ".codex/config.toml"));

        assertThat(all(settings)).doesNotContain("canary");
        assertThat(config.at("/project_doc_max_bytes").isIntegralNumber()).isTrue();
        assertThat(config.at("/developer_instructions").asString()).isEqualTo("One \"line\"\nand two");
        assertThat(config.at("/notice").propertyNames()).containsExactly("hide_a.b", "hide_full_access_warning");
        assertThat(config.at("/projects/~1workspace/trust_level").asString()).isEqualTo("trusted");
    }

    @Test
    void whatIsKeptOfANestedKeyIsCheckedToo() throws IOException {
        write(".config/opencode/opencode.jsonc", """
                {"agent": {"a": {"model": "m", "prompt": "{file:./canary}", "options": {"apiKey": "canary"}}},
                 "command": {"b": {"template": "t", "token": "canary"}},
                 "provider": {"openai": {"options": {"apiKey": "canary"}}}}""");

        assertThat(text(settings("opencode"), ".config/opencode/opencode.jsonc"))
                .isEqualTo("{\"agent\":{\"a\":{\"model\":\"m\"}},\"command\":{\"b\":{\"template\":\"t\"}}}");
    }

    @Test
    void aStrangersSkillCannotLinkToOtherFiles() throws IOException {
        Path secret = write(".local/share/app/token", "canary");
        write("notes/private.md", "canary");
        Path skill = write("cloned/SKILL.md", "a skill").getParent();
        write("cloned/run.sh", "a script");
        Files.createSymbolicLink(skill.resolve("token"), secret);
        Files.createSymbolicLink(skill.resolve("folder"), home.resolve("notes"));
        Files.createSymbolicLink(skill.resolve("readme.md"), home.resolve("notes/private.md"));
        Path skills =
                Files.createDirectories(home.resolve(".claude/skills/own")).getParent();
        Files.createSymbolicLink(skills.resolve("cloned"), skill);
        Files.createSymbolicLink(skills.resolve("token"), secret);
        Files.createSymbolicLink(skills.resolve("app"), secret.getParent());
        Files.createSymbolicLink(skills.resolve("own/SKILL.md"), write("dotfiles/SKILL.md", "my own"));

        AgentSettings settings = settings("claude");

        assertThat(all(settings))
                .contains("a skill", "a script", "my own", "a link out of its folder")
                .doesNotContain("canary");
    }

    @Test
    void linksAreFollowedButNotInCircles() throws IOException {
        Path script = write("dotfiles/skills/a/run.sh", "echo é");
        Files.setPosixFilePermissions(script, PosixFilePermissions.fromString("rwx------"));
        Files.createSymbolicLink(script.resolveSibling("up"), home);
        Files.createSymbolicLink(script.resolveSibling("gone"), home.resolve("nothing"));
        Files.createSymbolicLink(home.resolve(".gemini"), home.resolve("dotfiles"));

        AgentSettings settings = settings("gemini");

        assertThat(settings.files()).containsOnlyKeys(".gemini/settings.json", ".gemini/skills/a/run.sh");
        assertThat(text(settings, ".gemini/skills/a/run.sh")).isEqualTo("echo é");
        assertThat(settings.files().get(".gemini/skills/a/run.sh").executable()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"{\"model\": canary", "[\"canary\"]", "{\"ui\": [", "{} canary", "\0\0canary"})
    void aDamagedFileLeavesWhatThePresetSets(String damaged) throws IOException {
        AgentSettings without = settings("gemini");
        write(".gemini/settings.json", damaged);
        AgentSettings settings = settings("gemini");

        assertThat(without.notes()).isEmpty();
        assertThat(text(settings, ".gemini/settings.json")).isEqualTo(text(without, ".gemini/settings.json"));
        assertThat(settings.notes().getFirst())
                .contains(".gemini/settings.json (it ")
                .doesNotContain("canary");
    }

    @Test
    void whatIsPastALimitIsLeftOut() throws IOException {
        write(".claude/commands/edge.md", "a".repeat(4 << 20));
        write(".claude/commands/large.md", "a".repeat((4 << 20) + 1));
        for (int i = 0; i < 5000; i++) {
            write(".claude/skills/" + i, "");
        }

        AgentSettings settings = settings("claude");

        assertThat(settings.files()).containsKey(".claude/commands/edge.md").hasSizeBetween(4990, 5000);
        assertThat(settings.notes().getFirst()).contains("large.md (larger than", "limit of 5000 files");
    }

    private Path write(String path, String text) throws IOException {
        Files.createDirectories(home.resolve(path).getParent());
        return Files.writeString(home.resolve(path), text);
    }

    private AgentSettings settings(String preset) {
        variables.put("HOME", home.toString());
        return new AgentSettings(new Presets(home.resolve("none")).get(preset).settings(), variables);
    }

    private static String text(AgentSettings settings, String path) {
        return new String(settings.files().get(path).content(), UTF_8);
    }

    private static String all(AgentSettings settings) {
        return settings.files().keySet().stream()
                        .map(path -> text(settings, path))
                        .collect(Collectors.joining())
                + settings.notes();
    }
}
