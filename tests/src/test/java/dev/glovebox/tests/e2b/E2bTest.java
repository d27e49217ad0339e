package dev.glovebox.tests.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.KeySpec;
import dev.glovebox.api.Role;
import dev.glovebox.client.wire.Json;
import dev.glovebox.tests.harness.Cli;
import dev.glovebox.tests.harness.TestDaemon;
import dev.glovebox.tests.network.Site;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** E2B's own clients, unmodified, with nothing set but the variables that {@code key create} prints. */
class E2bTest {
    /** The translation is the same on each level, so CI runs one. */
    private static final String LEVEL = System.getProperty("glovebox.test.e2b.level", "gvisor");

    private static final String ISOLATION = "isolation: [" + LEVEL + "]\n";
    private static final Map<String, String> VARIABLES = new HashMap<>();

    @TempDir
    static Path folder;

    private static TestDaemon daemon;
    private static Site site;

    @BeforeAll
    static void start() throws Exception {
        daemon = TestDaemon.start();
        site = new Site();
        Path policy = Files.writeString(folder.resolve("policy.yaml"), ISOLATION + """
                limits: {lifetime: 2h}
                egress:
                  - {host: one.test, upstream: "%1$s"}
                  - {host: two.test, upstream: "%1$s"}
                """.formatted(site.url()));
        Cli.Result made = daemon.cli("key", "create", "--policy", policy.toString());
        Pattern.compile("(?m)^ *export (\\w+)=(.*)$")
                .matcher(made.stderr())
                .results()
                .forEach(it -> VARIABLES.put(it.group(1), it.group(2)));
        assertThat(made.stderr()).doesNotContain(made.ok());
        VARIABLES.put("E2B_API_KEY", made.ok());
        VARIABLES.put("OPEN_KEY", key("open", "previews: open\nlimits: {running: 3}"));
        provide("base");
    }

    @AfterAll
    static void stop() {
        site.close();
        daemon.close();
    }

    private static String key(String name, String policy) {
        return daemon.client()
                .keys()
                .create(new KeySpec(name, Role.AGENT, ISOLATION + policy, null))
                .key();
    }

    /** An agent's key builds no image. */
    private static void provide(String image) {
        daemon.fresh(TestDaemon.spec(Isolation.parseList(LEVEL).getFirst()).image(image))
                .close();
    }

    @Test
    void theNewestSdk() throws Exception {
        node("newest.mjs", "e2b");
    }

    @Test
    void anOlderSdk() throws Exception {
        node("everyday.mjs", "e2b-older");
    }

    @Test
    void theCodeInterpreter() throws Exception {
        provide("interpreter");
        node("interpreter.mjs", "e2b");
    }

    @Test
    void theCommandLine() throws Exception {
        node("cli.mjs", "e2b");
    }

    @Test
    void aSandboxsTokenOutlastsTheDaemonAndEndsWithItsKey() throws Exception {
        String created = send("/v2/sandboxes", "{\"timeout\": 900}", "X-API-Key", key("short-lived", ""))
                .body();
        Map<?, ?> handle = Json.read(created.getBytes(UTF_8), Map.class);
        String[] headers = {
            "E2b-Sandbox-Id", (String) handle.get("sandboxID"), "X-Access-Token", (String) handle.get("envdAccessToken")
        };
        assertThat(send("/files?path=before", "x", headers).statusCode()).isEqualTo(200);

        daemon.kill();
        daemon.serve();
        VARIABLES.replaceAll((name, value) -> name.endsWith("_URL") ? daemon.url() : value);
        assertThat(send("/filesystem.Filesystem/Stat", "{\"path\": \"before\"}", headers)
                        .body())
                .contains("\"size\":1");

        daemon.client().keys().remove("short-lived");
        assertThat(send("/files?path=after", "x", headers).statusCode()).isEqualTo(502);
    }

    private static HttpResponse<String> send(String path, String body, String... headers) throws Exception {
        try (HttpClient client =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build()) {
            return client.send(
                    HttpRequest.newBuilder(URI.create(daemon.url() + path))
                            .headers(headers)
                            .POST(HttpRequest.BodyPublishers.ofString(body))
                            .build(),
                    HttpResponse.BodyHandlers.ofString());
        }
    }

    private static void node(String script, String sdk) throws Exception {
        Path log = Path.of("target", "e2b-" + script + ".log");
        ProcessBuilder builder = new ProcessBuilder(
                        "../scripts/node", "--test-reporter=spec", "src/test/resources/e2b/" + script)
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
        builder.environment().keySet().removeIf(name -> name.matches("(?i)E2B_.*|.*_proxy"));
        builder.environment().putAll(VARIABLES);
        builder.environment().putAll(Map.of("SDK", sdk, "HOME", folder.toString()));
        builder.environment().putIfAbsent("XDG_CACHE_HOME", System.getenv("HOME") + "/.cache");
        Process process = builder.start();
        try {
            boolean passed = process.waitFor(TestDaemon.PATIENCE.multipliedBy(4)) && process.exitValue() == 0;
            String report = Files.readString(log);
            assertThat(passed).as("%s passed, printing:%n%s", script, report).isTrue();
            assertThat(report).containsPattern("pass [1-9]");
        } finally {
            process.destroyForcibly();
        }
    }
}
