package dev.glovebox.tests.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Calls a daemon in plain HTTP, for tests that look at statuses and headers, or send what no client would. */
public final class Caller {
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private final String url;
    private final Map<String, String> headers;

    public Caller(TestDaemon daemon, String key) {
        this(daemon.url(), Map.of("X-API-Key", key, "Content-Type", "application/json"));
    }

    private Caller(String url, Map<String, String> headers) {
        this.url = url;
        this.headers = headers;
    }

    public Caller with(String header, String value) {
        Map<String, String> all = new HashMap<>(headers);
        all.put(header, value);
        return new Caller(url, all);
    }

    /** A caller of a sandbox's own routes in E2B's API. */
    public Caller inside(String sandbox) {
        JsonNode handle = json(post("/sandboxes/" + sandbox + "/connect", "{\"timeout\": 3600}"));
        return with("E2b-Sandbox-Id", sandbox)
                .with("X-Access-Token", handle.required("envdAccessToken").asString())
                .with(
                        "E2B-Traffic-Access-Token",
                        handle.required("trafficAccessToken").asString());
    }

    /** A caller in a new session of the MCP endpoint at this path. */
    public Caller mcpSession(String path) {
        HttpResponse<String> answer = post(path, """
                {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}""");
        if (answer.statusCode() == 429) {
            throw Errors.overQuota(answer.body());
        }
        return with(
                "Mcp-Session-Id", answer.headers().firstValue("Mcp-Session-Id").orElseThrow());
    }

    /** Sends the head of a request such as {@code GET /files}, which promises a body of this length. */
    public RawCall raw(String line, long promised) throws IOException {
        return new RawCall(URI.create(url).getPort(), line, headers, promised);
    }

    public HttpResponse<String> get(String path) {
        return begin("GET", path, "").join();
    }

    public HttpResponse<String> post(String path, String body) {
        return begin("POST", path, body).join();
    }

    public CompletableFuture<HttpResponse<String>> begin(String method, String path, String body) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url + path))
                .method(method, HttpRequest.BodyPublishers.ofString(body));
        headers.forEach(request::header);
        return HTTP.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString());
    }

    /** The body of an answer that must be a success. */
    public static JsonNode json(HttpResponse<String> answer) {
        assertThat(answer.statusCode()).as(answer.body()).isBetween(200, 299);
        return JsonMapper.shared().readTree(answer.body());
    }
}
