package dev.glovebox.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Principal;
import dev.glovebox.mcp.protocol.HttpCall;
import dev.glovebox.mcp.protocol.McpJson;
import dev.glovebox.mcp.protocol.Messages;
import dev.glovebox.mcp.protocol.Protocol;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** A client of one server in the modern protocol version. It calls the HTTP transport directly, with no socket. */
public record TestClient(FakeGateway home, Principal key, String server, String connection) {
    /** The same key in another session. */
    public TestClient reconnected() {
        return new TestClient(home, key, server, Ids.next());
    }

    /** The same key, as a client of Glovebox's own tools. */
    public TestClient ofOwnTools() {
        return new TestClient(home, key, "glovebox", connection);
    }

    /** The text of a call's result, whether or not it is an error. */
    public String text(ObjectNode params) {
        return request("tools/call", params).at("/result/content/0/text").asString("");
    }

    public List<String> tools() {
        return request("tools/list", McpJson.object())
                .at("/result/tools")
                .valueStream()
                .map(tool -> tool.path("name").asString())
                .toList();
    }

    /** Makes a call that must succeed, and gives the server's latest call. Names and values of arguments alternate. */
    @CanIgnoreReturnValue
    public ScriptedServer.Received ok(String tool, String... arguments) {
        JsonNode response = request("tools/call", params(tool, arguments));
        assertThat(response.at("/result/content/0/text").asString(""))
                .as("the text of %s", response)
                .isEqualTo("ran");
        assertThat(response.at("/result/isError").asBoolean(false)).isFalse();
        return home.server.received().getLast();
    }

    /** The text of a call that must fail in a way that the model sees. */
    @CanIgnoreReturnValue
    public String fails(String tool, String... arguments) {
        JsonNode response = request("tools/call", params(tool, arguments));
        assertThat(response.at("/result/isError").asBoolean(false))
                .as("%s is an error", response)
                .isTrue();
        return response.at("/result/content/0/text").asString();
    }

    public static ObjectNode params(String tool, String... arguments) {
        ObjectNode params = McpJson.object().put("name", tool);
        ObjectNode named = params.putObject("arguments");
        for (int i = 0; i < arguments.length; i += 2) {
            named.put(arguments[i], arguments[i + 1]);
        }
        return params;
    }

    /** The last message that a request gets, or a missing node if it gets none. */
    public JsonNode request(String method, ObjectNode params) {
        ObjectNode sent = McpJson.shallowCopy(params);
        sent.putObject("_meta")
                .put(Protocol.VERSION, Protocol.MODERN)
                .putObject(Protocol.CAPABILITIES)
                .putObject("elicitation");
        return post(Messages.request(1, method, sent));
    }

    /** Cancels this connection's open requests. */
    public void cancel() {
        post(Messages.notification("notifications/cancelled", McpJson.object().put("requestId", 1)));
    }

    private JsonNode post(ObjectNode message) {
        var headers = Map.of(
                "Glovebox-Connection",
                connection,
                "MCP-Protocol-Version",
                Protocol.MODERN,
                "Mcp-Method",
                message.path("method").asString(),
                "Mcp-Name",
                message.at("/params/name").asString(""));
        var response = new ByteArrayOutputStream();
        try {
            home.transport()
                    .handle(key, server, new Post(headers, new ByteArrayInputStream(McpJson.bytes(message)), response));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return response.toString(UTF_8)
                .lines()
                .filter(line -> line.contains("{"))
                .<JsonNode>map(
                        line -> McpJson.parse(line.substring(line.indexOf('{')).getBytes(UTF_8)))
                .reduce(MissingNode.getInstance(), (_, later) -> later);
    }

    private record Post(Map<String, String> headers, InputStream body, OutputStream response) implements HttpCall {
        @Override
        public String method() {
            return "POST";
        }

        @Override
        public String header(String name) {
            return headers.get(name);
        }

        @Override
        public OutputStream respond(int status, Map<String, String> responseHeaders) {
            return response;
        }
    }
}
