package dev.glovebox.mcp.gateway.catalog;

import dev.glovebox.mcp.protocol.McpJson;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.NullNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * All that a server says about itself which reaches a model, in the server's own order.
 *
 * @param parts each raw definition, under {@code instructions}, {@code tool NAME} or {@code prompt NAME}
 */
public record Definitions(Map<String, JsonNode> parts) {
    public static final String INSTRUCTIONS = "instructions";
    public static final String TOOL = "tool ";
    public static final String PROMPT = "prompt ";

    public List<ObjectNode> all(String kind) {
        return parts.entrySet().stream()
                .filter(part -> part.getKey().startsWith(kind))
                .map(part -> (ObjectNode) part.getValue())
                .toList();
    }

    public @Nullable String instructions() {
        JsonNode text = parts.get(INSTRUCTIONS);
        return text == null ? null : text.asString();
    }

    public Map<String, String> hashes() {
        Map<String, String> hashes = new LinkedHashMap<>();
        parts.forEach((part, definition) -> hashes.put(part, McpJson.canonicalHash(definition)));
        return hashes;
    }

    public String digest() {
        return McpJson.exactHash(McpJson.object().setAll(parts));
    }

    /** The parts that differ in {@code others}, with the value that they have there. A missing part is a JSON null. */
    Map<String, JsonNode> changesIn(Definitions others) {
        Map<String, JsonNode> changes = new LinkedHashMap<>();
        others.parts.forEach((part, theirs) -> {
            JsonNode ours = parts.get(part);
            if (ours == null
                    || !(ours.equals(theirs) || McpJson.canonicalHash(ours).equals(McpJson.canonicalHash(theirs)))) {
                changes.put(part, theirs);
            }
        });
        parts.keySet().stream()
                .filter(part -> !others.parts.containsKey(part))
                .forEach(part -> changes.put(part, NullNode.getInstance()));
        return changes;
    }

    Definitions with(Map<String, JsonNode> changes) {
        Map<String, JsonNode> changed = new LinkedHashMap<>(parts);
        changed.putAll(changes);
        changed.values().removeIf(JsonNode::isNull);
        return new Definitions(changed);
    }
}
