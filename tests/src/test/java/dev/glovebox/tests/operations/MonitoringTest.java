package dev.glovebox.tests.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.KeySpec;
import dev.glovebox.api.Role;
import dev.glovebox.client.TemporarySandbox;
import dev.glovebox.client.wire.Json;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a daemon that is started as a service tells those who watch it. */
class MonitoringTest {
    private static final HttpClient HTTP = HttpClient.newHttpClient();

    @TempDir
    static Path folder;

    private static TestDaemon daemon;
    private static String url;
    private static String monitor;

    @BeforeAll
    static void start() throws IOException {
        daemon = TestDaemon.builder().withoutPool().stopped();
        daemon.command("serve", "--log-format", "json", "--log-level", "debug", "--log-stderr")
                .processBuilder()
                .redirectError(folder.resolve("stderr").toFile())
                .start();
        url = await().atMost(TestDaemon.PATIENCE).ignoreExceptions().until(daemon::url, _ -> true);
        monitor = daemon.client()
                .keys()
                .create(new KeySpec("watcher", Role.MONITOR, null, null))
                .key();
    }

    @AfterAll
    static void stop() {
        HTTP.close();
        daemon.close();
    }

    private static HttpResponse<String> get(String path) throws IOException, InterruptedException {
        return HTTP.send(
                HttpRequest.newBuilder(URI.create(url + path))
                        .header("Authorization", "Bearer " + monitor)
                        .build(),
                HttpResponse.BodyHandlers.ofString());
    }

    private static Map<String, Double> scrape() throws IOException, InterruptedException {
        HttpResponse<String> answer = get("/api/v1/metrics");
        assertThat(answer.headers().firstValue("Content-Type").orElseThrow())
                .startsWith("text/plain")
                .contains("version=0.0.4");
        return answer.body()
                .lines()
                .filter(line -> !line.startsWith("#"))
                .collect(Collectors.toMap(
                        line -> line.substring(0, line.lastIndexOf(' ')),
                        line -> Double.valueOf(line.substring(line.lastIndexOf(' ') + 1))));
    }

    @Test
    void metricsFollowWhatSandboxesDoAndTheManualNamesEach() throws Exception {
        String running = "glovebox_sandboxes{isolation=\"gvisor\",state=\"running\"}";
        try (TemporarySandbox sandbox =
                daemon.fresh(TestDaemon.spec(Isolation.GVISOR).name("canary"))) {
            sandbox.run("curl", "--silent", "http://canary.example.test/");

            assertThat(scrape())
                    .containsEntry(running, 1.0)
                    .containsEntry("glovebox_audit_records_total{action=\"egress.request\",verdict=\"deny\"}", 1.0)
                    .containsEntry("glovebox_audit_failures_total", 0.0);
        }
        get("/canary");

        await().atMost(TestDaemon.PATIENCE)
                .untilAsserted(() -> assertThat(scrape())
                        .containsEntry(running, 0.0)
                        .containsEntry("glovebox_http_requests_total{route=\"none\",status=\"404\"}", 1.0));
        Map<String, Double> metrics = scrape();
        assertThat(metrics.get("process_cpu_seconds_total")).isPositive();
        assertThat(metrics.keySet()).noneMatch(series -> series.contains("canary"));
        assertThat(metrics.keySet().stream()
                        .filter(series -> series.startsWith("glovebox_"))
                        .map(series -> series.replaceAll("(_bucket|_count|_sum)?\\{.*", ""))
                        .collect(Collectors.toSet()))
                .containsExactlyInAnyOrderElementsOf(Pattern.compile("(?m)^\\| `(glovebox_\\w+)`")
                        .matcher(Files.readString(Path.of("../docs/operations/production.md")))
                        .results()
                        .map(row -> row.group(1))
                        .toList());
    }

    @Test
    void theLogIsOneObjectALineAndHoldsNoCredential() throws Exception {
        assertThat(get("/api/v1/secrets?key=" + monitor).statusCode()).isEqualTo(403);

        for (Path log : List.of(folder.resolve("stderr"), daemon.home().resolve("logs/daemon.log"))) {
            await().atMost(TestDaemon.PATIENCE)
                    .until(() -> Files.readString(log).contains("GET /api/v1/secrets"));
            assertThat(Files.readString(log)).doesNotContain(monitor, daemon.operatorToken());
            assertThat(Files.readAllLines(log).stream()
                            .<Map<?, ?>>map(line -> Json.read(line.getBytes(UTF_8), Map.class)))
                    .allSatisfy(event -> assertThat(Instant.parse((String) event.get("time")))
                            .isInThePast())
                    .filteredOn(event -> "GET /api/v1/secrets".equals(event.get("route")))
                    .map(event -> event.get("level") + " " + event.get("status") + " " + event.get("peer"))
                    .containsExactly("debug 403 127.0.0.1");
        }
    }
}
