package dev.glovebox.policy.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.VolumeMount;
import dev.glovebox.policy.mcp.ClientConfig.Entry;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.json.JsonMapper;

class ClientConfigTest {
    private static final ClientConfig.Host HOST = new ClientConfig.Host() {
        @Override
        public String resolve(String cwd, String path) {
            return Path.of(cwd == null ? "/project" : cwd)
                    .resolve(path)
                    .normalize()
                    .toString();
        }

        @Override
        public boolean hasModule(String folder, String module) {
            return module.equals("my.server");
        }
    };

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            npx -c x pkg                        | -c
            npx --call x pkg                    | --call
            npx --call=x pkg                    | --call=x
            npx -y -p other pkg                 | -p
            npx -yp other pkg                   | -yp
            npx --package other pkg             | --package
            npx --yes --package=other pkg       | --package=other
            npx --shell sh pkg                  | --shell
            npx --script-shell=sh pkg           | --script-shell=sh
            npx --node-options=--inspect pkg    | --node-options=--inspect
            npx --registry https://a.test pkg   | --registry
            npx --userconfig rc pkg             | --userconfig
            npx -- pkg                          | --
            npx github:acme/pkg                 | github:acme/pkg
            npx acme/pkg                        | acme/pkg
            npx git+https://a.test/p.git        | git+https://a.test/p.git
            npx https://a.test/p.tgz            | https://a.test/p.tgz
            npx ./pkg                           | ./pkg
            npx pkg.tgz                         | pkg.tgz
            npx pkg@npm:other                   | pkg@npm:other
            npx pkg@file:..                     | pkg@file:..
            npx pkg@^1.2.0                      | pkg@^1.2.0
            node -e x                           | -e
            node --eval=x                       | --eval=x
            node -p x                           | -p
            node -r x a.js                      | -r
            node --import x a.js                | --import
            node --loader=x a.js                | --loader=x
            python -c x                         | -c
            python3 -cx                         | -cx
            python -m http.server               | http.server
            python -m -c                        | -c
            uvx --with x pkg                    | --with
            uvx --index=https://a.test pkg      | --index=https://a.test
            uvx --from pkg==1 --python x pkg    | --python
            uvx --from git+https://a.test/p pkg | git+https://a.test/p pkg
            uvx pkg-1.whl                       | pkg-1.whl
            java -javaagent:a.jar -jar b.jar    | -javaagent:a.jar
            java @options -jar b.jar            | @options
            java -jar @options                  | @options
            docker run --privileged img         | --privileged
            docker run -i --entrypoint=sh img   | --entrypoint=sh
            docker run --network host img       | --network
            docker run -e LD_PRELOAD=x img      | LD_PRELOAD
            docker exec box x                   | exec
            sh -c x                             | sh
            /bin/bash -c x                      | /bin/bash
            zsh x                               | zsh
            powershell -Command x               | powershell
            env npx pkg                         | env
            cmd /c node a.js                    | cmd
            cmd /k npx pkg                      | cmd
            cmd /c npx -c x                     | -c
            """)
    void refusesWhatTheGrammarDoesNotNameAndSaysWhichToken(String line, String token) {
        assertThat(entryFor(line))
                .isInstanceOfSatisfying(
                        Entry.Refused.class,
                        refused ->
                                assertThat(refused.message()).startsWith("Server 'tool': '" + token + "' is refused"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            npx -y @acme/mcp@1.4.2 -e x         | npm @acme/mcp@1.4.2 [-e, x]
            /usr/local/bin/npx pkg              | npm pkg@latest []
            cmd /c npx --yes pkg@next           | npm pkg@next []
            uvx pkg@1.0 --port 1                | pypi pkg==1.0 [--port, 1]
            uvx --from pkg[cli]==2.0 serve      | pypi pkg[cli]==2.0 []
            docker run -i --rm a.test/img:1 -v  | oci a.test/img:1 [-v]
            node dist/a.js --call               | node /project/dist/a.js [--call]
            python3.12 -m my.server             | python my.server in /project []
            java -jar /srv/a.jar                | java /srv/a.jar []
            """)
    void readsEachFormAndLeavesLaterArgumentsToTheServer(String line, String expected) {
        Manifest manifest = Manifest.parse(((Entry.Drafted) entryFor(line)).manifest());

        assertThat(manifest.launch().describe() + " " + manifest.args()).isEqualTo(expected);
        assertThat(manifest.draft()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "PATH",
                "NODE_OPTIONS",
                "PYTHONPATH",
                "LD_PRELOAD",
                "BASH_ENV",
                "JAVA_TOOL_OPTIONS",
                "_JAVA_OPTIONS",
                "npm_config_registry",
                "UV_INDEX",
                "PIP_INDEX_URL",
                "https_proxy",
                "SSL_CERT_FILE",
                "CURL_CA_BUNDLE"
            })
    void refusesVariablesThatLoadCodeOrSteerTraffic(String name) {
        String config =
                "{\"mcpServers\": {\"a\": {\"command\": \"npx pkg\", \"env\": {\"%s\": \"x\"}}}}".formatted(name);

        assertThat(draft(config).getFirst().toString()).contains("Refused", "'" + name + "' is refused");
    }

    @Test
    void movesTokensIntoSecretsWithoutReplacingAny() {
        List<Entry> entries =
                ClientConfig.parse("""
                        \ufeff{ // mine
                          "mcpServers": {
                            "My Notes": {"command": "npx", "args": ["notes", "--api-key", "one", "postgres://u:two@db.test/x",],
                                         "env": {"TOKEN": "three", "LOG": "warn", "PORT": 80, "TOKEN_FILE": "a.txt"}},
                            "other": {"command": "npx", "args": ["other"], "env": {"API_KEY": "four"}}, /* last */
                          },
                        }""".replace("\n", "\r\n").getBytes(UTF_8)).draft(HOST, Set.of("TOKEN"));

        Entry.Drafted notes = (Entry.Drafted) entries.getFirst();
        assertThat(notes.secrets())
                .isEqualTo(Map.of(
                        "MY_NOTES_TOKEN", "three", "API_KEY", "one", "MY_NOTES_SECRET", "postgres://u:two@db.test/x"));
        assertThat(notes.manifest()).doesNotContain("\"one\"", "two", "three");
        assertThat(Manifest.parse(notes.manifest()).env(name -> "<" + name + ">"))
                .isEqualTo(Map.of("TOKEN", "<MY_NOTES_TOKEN>", "LOG", "warn", "PORT", "80", "TOKEN_FILE", "a.txt"));
        assertThat(((Entry.Drafted) entries.getLast()).secrets()).isEqualTo(Map.of("OTHER_API_KEY", "four"));
    }

    @Test
    void readsVsCodesRightsAndExpandsNoVariable() {
        ClientConfig config = ClientConfig.parse("""
                {"inputs": [], "servers": {
                  "docs": {"type": "stdio", "command": "npx", "args": ["docs", "/srv/docs"],
                           "env": {"API_TOKEN": "${input:token}", "USER": "${env:USER}", "LEVEL": "${LEVEL:-warn}"},
                           "sandbox": {"network": {"allowedDomains": ["api.example.com"]}}},
                  "remote": {"type": "http", "url": "https://example.com/mcp"}}}""".getBytes(UTF_8));
        List<Entry> entries = config.draft(HOST, Set.of());

        Entry.Drafted docs = (Entry.Drafted) entries.getFirst();
        Manifest manifest = Manifest.parse(docs.manifest());
        assertThat(docs.secrets()).isEmpty();
        assertThat(manifest.env()).isEqualTo(Map.of("API_TOKEN", "{secret.API_TOKEN}", "LEVEL", "warn"));
        assertThat(manifest.grants().get("requested").egress().toString()).contains("api.example.com");
        assertThat(manifest.volumes()).containsExactly(new VolumeMount("docs", "/srv/docs", false));
        assertThat(entries.getLast()).isInstanceOf(Entry.Skipped.class);
        assertThat(config.pointingAt("glovebox", Map.of(), List.of("docs")).replaceAll("\\s", ""))
                .isEqualTo("""
                        {"servers":{"docs":{"type":"stdio","command":"glovebox","args":["mcp","serve","--server","docs"]}}}""");
    }

    @Test
    void findsTheServersOfClaudeCodesProjects() {
        Entry entry = draft("{\"projects\": {\"/app\": {\"mcpServers\": {\"a\": {\"command\": \"node s.js\"}}}}}")
                .getFirst();

        assertThat(((Entry.Drafted) entry).manifest()).contains("\"/app/s.js\"");
    }

    @Test
    void keepsAStrangersTextInsideItsString() {
        String hostile = "\"\ntools: {x: {}}\u2028\u202e\ud83d\ude00 \\ # {";

        assertThat(Manifest.parse(((Entry.Drafted) entry("npx", List.of("pkg", hostile))).manifest())
                        .args())
                .containsExactly(hostile);
    }

    @Test
    void saysWhatIsWrongWithAFile() {
        assertThatThrownBy(() -> draft("{\n\"mcpServers\": {\n\"a\" {}}}")).hasMessageContaining("line 3");
        assertThatThrownBy(() -> draft("")).hasMessageContaining("lists no servers");
        assertThat(draft("{\"servers\": {\"a\": {\"command\": \"npx\", \"args\": \"pkg\"}}}")
                        .toString())
                .contains("`args` must be a list");
    }

    private static Entry entryFor(String line) {
        List<String> words = List.of(line.split(" "));
        return entry(words.getFirst(), words.subList(1, words.size()));
    }

    private static Entry entry(String command, List<String> args) {
        Object config = Map.of("mcpServers", Map.of("tool", Map.of("command", command, "args", args)));
        return draft(JsonMapper.shared().writeValueAsString(config)).getFirst();
    }

    private static List<Entry> draft(String config) {
        return ClientConfig.parse(config.getBytes(UTF_8)).draft(HOST, Set.of());
    }
}
