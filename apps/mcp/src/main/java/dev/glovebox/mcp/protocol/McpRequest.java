package dev.glovebox.mcp.protocol;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A client's request, after the checks of its protocol version.
 *
 * @param server the endpoint's server, or null for the endpoint that has them all
 * @param session null in the modern protocol version
 * @param connection what tells this client from others with the same key; empty if nothing does
 */
record McpRequest(
        Principal caller,
        @Nullable String server,
        @Nullable Session session,
        String connection,
        List<Isolation> isolation,
        JsonNode id,
        String method,
        ObjectNode params) {

    boolean modern() {
        return session == null;
    }

    static String conversation(Principal caller, String connection) {
        return caller.id() + "/" + connection;
    }

    JsonNode meta() {
        return params.path("_meta");
    }

    /** Equal for a request and its retries with input, and for no other caller's or call's. */
    String fingerprint() {
        ObjectNode asked = McpJson.shallowCopy(params).remove(List.of("_meta", "inputResponses", "requestState"));
        return String.join("\n", caller.id(), String.valueOf(server), method, McpJson.exactHash(asked));
    }

    /** Whether these client capabilities include forms. An empty object means forms alone. */
    static boolean offersForms(JsonNode capabilities) {
        JsonNode elicitation = capabilities.path("elicitation");
        return elicitation.isObject() && (elicitation.has("form") || !elicitation.has("url"));
    }
}
