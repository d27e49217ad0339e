package dev.glovebox.tests.agents;

import java.util.List;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** One vendor's wire format. */
interface Dialect {
    JsonMapper JSON = JsonMapper.shared();

    /** Whether the request goes on with the conversation. A side request, as for a title, does not. */
    boolean isTurn(JsonNode request);

    /** The results of tools that the conversation holds, as JSON text. */
    List<String> results(JsonNode request);

    /** What the model has said in the conversation. */
    List<String> said(JsonNode request);

    /** The events that stream this step. */
    List<JsonNode> answer(JsonNode request, Step step, String id);

    /** Fills each {@code %s} with a value as JSON. */
    static JsonNode json(String template, Object... values) {
        return JSON.readTree(template.formatted(
                List.of(values).stream().map(JSON::writeValueAsString).toArray()));
    }
}
