package dev.glovebox.tests.mcp;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Ids;
import dev.glovebox.tests.harness.TestDaemon;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A bare client of the modern protocol version, which shows what is on the wire. */
public record Peer(TestDaemon daemon, String path, String key, String connection) {
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    Peer(TestDaemon daemon, String path, String key) {
        this(daemon, path, key, Ids.next());
    }

    public List<String> tools() {
        return request("tools/list", Map.of())
                .at("/result/tools")
                .valueStream()
                .map(tool -> tool.path("name").asString())
                .toList();
    }

    /** The text of a call that must succeed. Arguments come as names and values in turn. */
    public String ok(String tool, Object... arguments) {
        JsonNode response = call(tool, arguments);
        assertThat(response.has("error") || response.at("/result/isError").asBoolean(false))
                .as("%s failed", response)
                .isFalse();
        return response.at("/result/content/0/text").asString();
    }

    /** The text of a call that must fail in a way that the model sees. */
    String failure(String tool, Object... arguments) {
        JsonNode response = call(tool, arguments);
        assertThat(response.at("/result/isError").asBoolean(false))
                .as("%s is an error", response)
                .isTrue();
        return response.at("/result/content/0/text").asString();
    }

    public JsonNode call(String tool, Object... arguments) {
        Map<Object, Object> named = new HashMap<>();
        for (int i = 0; i < arguments.length; i += 2) {
            named.put(arguments[i], arguments[i + 1]);
        }
        return request("tools/call", Map.of("name", tool, "arguments", named));
    }

    JsonNode request(String method, Map<String, Object> params) {
        try (Stream<JsonNode> messages = messages(method, params)) {
            return messages.toList().getLast();
        }
    }

    /** All that comes back, as it arrives. Closing the stream cancels the request. */
    Stream<JsonNode> messages(String method, Map<String, Object> params) {
        Map<String, Object> all = new HashMap<>(params);
        all.put(
                "_meta",
                Map.of(
                        "io.modelcontextprotocol/protocolVersion", "2026-07-28",
                        "io.modelcontextprotocol/clientCapabilities", Map.of("elicitation", Map.of()),
                        "progressToken", "mine"));
        HttpRequest request = HttpRequest.newBuilder(URI.create(daemon.url() + path))
                .headers("Authorization", "Bearer " + key, "Glovebox-Connection", connection)
                .headers("MCP-Protocol-Version", "2026-07-28", "Mcp-Method", method)
                .header("Mcp-Name", String.valueOf(params.get("name")))
                .POST(HttpRequest.BodyPublishers.ofString(JsonMapper.shared()
                        .writeValueAsString(Map.of("jsonrpc", "2.0", "id", 1, "method", method, "params", all))))
                .build();
        return HTTP.sendAsync(request, HttpResponse.BodyHandlers.ofLines())
                .join()
                .body()
                .filter(line -> line.contains("{"))
                .map(line -> JsonMapper.shared().readTree(line.substring(line.indexOf('{'))));
    }
}
