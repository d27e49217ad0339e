package dev.glovebox.mcp.protocol;

import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Fits a newer server's results to an older client, which would refuse a whole result for one part that it does not know. */
final class LegacyResults {
    private LegacyResults() {}

    /** Changes the result in place. Tool definitions are copied first, since they are the pinned ones. */
    static ObjectNode fit(ObjectNode result, String version) {
        if (result.get("tools") instanceof ArrayNode tools) {
            tools.valueStream().map(LegacyResults::tool).forEach(result.putArray("tools")::add);
        }
        if (result.get("content") instanceof ArrayNode content) {
            content.valueStream().map(block -> block(block, version)).forEach(result.putArray("content")::add);
        }
        for (JsonNode message : result.path("messages")) {
            if (message instanceof ObjectNode object && object.has("content")) {
                object.set("content", block(object.get("content"), version));
            }
        }
        JsonNode structured = result.get("structuredContent");
        if (structured != null && !structured.isObject()) {
            result.remove("structuredContent");
            if (result.path("content").isEmpty()) {
                result.putArray("content").add(Messages.text(structured.toString()));
            }
        }
        return result;
    }

    /** Only the modern protocol version has structured results other than objects. */
    private static JsonNode tool(JsonNode tool) {
        return !tool.has("outputSchema") || "object".equals(McpJson.string(tool.path("outputSchema"), "type"))
                ? tool
                : McpJson.shallowCopy(tool).without("outputSchema");
    }

    private static JsonNode block(JsonNode block, String version) {
        String type = McpJson.string(block, "type");
        if ("resource_link".equals(type) && version.compareTo("2025-06-18") < 0) {
            return Messages.text(block.toString());
        }
        if ("audio".equals(type) && version.compareTo("2025-03-26") < 0) {
            return Messages.text("Audio was left out, since version %s of MCP has none.".formatted(version));
        }
        return block;
    }
}
