package dev.glovebox.mcp.gateway.client;

import com.google.common.net.UrlEscapers;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.mcp.protocol.McpCall;
import dev.glovebox.mcp.protocol.McpJson;
import dev.glovebox.mcp.protocol.Messages;
import dev.glovebox.mcp.protocol.RpcException;
import dev.glovebox.policy.mcp.Manifest;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Answers what a server asks of its client. Only forms go on to the real client, and only if the manifest says so. */
record ServerRequests(Manifest manifest, List<VolumeMount> mounts) {
    static final String ELICIT = "elicitation/create";

    private static final int MAX_AT_ONCE = 20;

    /** The capabilities that the gateway declares. They are the same for all callers, as a server's lists may depend on them. */
    ObjectNode capabilities() {
        ObjectNode capabilities = McpJson.object();
        if (manifest.elicitation()) {
            capabilities.putObject("elicitation").putObject("form");
        }
        return capabilities;
    }

    /** The response to a legacy server's request that needs no client. */
    ObjectNode reply(JsonNode id, String method) {
        return switch (method) {
            case "ping" -> Messages.result(id, McpJson.object());
            case "roots/list" -> Messages.result(id, roots());
            default -> Messages.error(id, RpcException.methodNotFound(method));
        };
    }

    /** The response to a legacy server's form. */
    ObjectNode relay(JsonNode id, ObjectNode form, McpCall call, Duration limit) throws TimeoutException {
        try {
            return Messages.result(id, call.elicit("form", labelled(form, call), limit));
        } catch (RpcException e) {
            return Messages.error(id, e);
        }
    }

    /** The responses to a modern server's input requests. */
    ObjectNode answer(JsonNode requests, McpCall call, Duration limit) throws TimeoutException {
        if (requests.size() > MAX_AT_ONCE) {
            throw refusal("more than %d answers at once".formatted(MAX_AT_ONCE));
        }
        ObjectNode responses = McpJson.object();
        Map<String, ObjectNode> forms = new LinkedHashMap<>();
        requests.forEachEntry((key, request) -> {
            String method = request.path("method").asString("");
            switch (method) {
                case "roots/list" -> responses.set(key, roots());
                case ELICIT -> forms.put(key, labelled(request.path("params"), call));
                default -> throw refusal(Messages.brief(method));
            }
        });
        return responses.setAll(call.elicit(forms, limit));
    }

    private ObjectNode labelled(JsonNode form, McpCall call) {
        if (!manifest.elicitation()) {
            throw refusal("a form, with no 'elicitation: true' in its manifest");
        }
        if (!form.path("mode").asString("form").equals("form")
                || !form.path("requestedSchema").isObject()) {
            throw refusal("something other than a form");
        }
        if (!call.canElicit()) {
            ObjectNode data = McpJson.object();
            data.putObject("requiredCapabilities").putObject("elicitation");
            throw new RpcException(
                    RpcException.MISSING_CAPABILITY, "This call needs a client that can show forms.", data);
        }
        // The label keeps a server from passing its form off as one of Glovebox's approvals.
        String message = "The server '%s' asks: %s"
                .formatted(manifest.name(), SafeText.block(form.path("message").asString("")));
        return McpJson.object().put("message", message).set("requestedSchema", form.get("requestedSchema"));
    }

    private ObjectNode roots() {
        ObjectNode result = McpJson.object();
        ArrayNode roots = result.putArray("roots");
        for (VolumeMount mount : mounts) {
            String path =
                    UrlEscapers.urlPathSegmentEscaper().escape(mount.path()).replace("%2F", "/");
            roots.addObject().put("uri", "file://" + path).put("name", mount.name());
        }
        return result;
    }

    private RpcException refusal(String what) {
        return new RpcException(
                RpcException.INTERNAL_ERROR,
                "The server '%s' asked for %s. Glovebox does not pass that on.".formatted(manifest.name(), what));
    }
}
