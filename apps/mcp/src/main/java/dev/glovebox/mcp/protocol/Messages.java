package dev.glovebox.mcp.protocol;

import com.google.common.base.Ascii;
import dev.glovebox.api.SafeText;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Builds the messages of JSON-RPC, and the results that MCP's tools give. */
public final class Messages {
    private Messages() {}

    public static ObjectNode request(long id, String method, ObjectNode params) {
        return notification(method, params).put("id", id);
    }

    public static ObjectNode notification(String method, ObjectNode params) {
        return envelope().put("method", method).set("params", params);
    }

    public static ObjectNode result(JsonNode id, JsonNode result) {
        return envelope().set("id", id).set("result", result);
    }

    public static ObjectNode error(@Nullable JsonNode id, RpcException error) {
        return (id == null ? envelope() : envelope().set("id", id)).set("error", error.toJson());
    }

    /** The arguments of a tool call, which a client may leave out. */
    public static JsonNode arguments(ObjectNode params) {
        return params.hasNonNull("arguments") ? params.get("arguments") : McpJson.object();
    }

    /** Refuses a cursor into a list that has one page. Some clients ask for the first page with an empty cursor. */
    public static void requireFirstPage(ObjectNode params) {
        if (!params.path("cursor").asString("").isEmpty()) {
            throw RpcException.invalidParams("This list has one page. Leave out the cursor.");
        }
    }

    /** An object that holds one list. */
    public static ObjectNode list(String key, List<? extends JsonNode> entries) {
        return McpJson.object().set(key, McpJson.object().arrayNode().addAll(entries));
    }

    public static ObjectNode toolText(String text) {
        return list("content", List.of(text(text)));
    }

    public static ObjectNode text(String text) {
        return McpJson.object().put("type", "text").put("text", text);
    }

    public static ObjectNode image(String type, String base64) {
        return McpJson.object().put("type", "image").put("mimeType", type).put("data", base64);
    }

    /** A failed call as a result and not a protocol error, since only results reach the model. */
    public static ObjectNode toolError(String text) {
        return toolText(text).put("isError", true);
    }

    /** A peer's text, made fit to quote in a message. */
    public static String brief(String text) {
        return SafeText.line(Ascii.truncate(text, 200, "..."));
    }

    private static ObjectNode envelope() {
        return McpJson.object().put("jsonrpc", "2.0");
    }
}
