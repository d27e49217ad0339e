package dev.glovebox.mcp.gateway;

import dev.glovebox.mcp.protocol.Json;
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
record Definitions(Map<String, JsonNode> parts) {
    static final String INSTRUCTIONS = "instructions";
    static final String TOOL = "tool ";
    static final String PROMPT = "prompt ";

    List<ObjectNode> all(String kind) {
        return parts.entrySet().stream()
                .filter(part -> part.getKey().startsWith(kind))
                .map(part -> (ObjectNode) part.getValue())
                .toList();
    }

    @Nullable
    String instructions() {
        JsonNode text = parts.get(INSTRUCTIONS);
        return text == null ? null : text.asString();
    }

    Map<String, String> hashes() {
        Map<String, String> hashes = new LinkedHashMap<>();
        parts.forEach((part, definition) -> hashes.put(part, Json.canonicalHash(definition)));
        return hashes;
    }

    /** The parts in which others differ from these, as the others have them. One that they lack is a JSON null. */
    Map<String, JsonNode> changesIn(Definitions others) {
        Map<String, JsonNode> changes = new LinkedHashMap<>();
        others.parts.forEach((part, theirs) -> {
            JsonNode ours = parts.get(part);
            if (ours == null
                    || !(ours.equals(theirs) || Json.canonicalHash(ours).equals(Json.canonicalHash(theirs)))) {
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
