package dev.glovebox.mcp.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.BaseEncoding;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The checks that the modern protocol version requires of each request, in place of a handshake. */
final class ModernRequests {
    private static final Pattern ENCODED = Pattern.compile("=\\?base64\\?(.*)\\?=");

    private ModernRequests() {}

    static void check(HttpCall http, String method, ObjectNode params) {
        String version = McpJson.string(params.path("_meta"), Protocol.VERSION);
        if (version == null || !params.path("_meta").path(Protocol.CAPABILITIES).isObject()) {
            throw RpcException.invalidParams(
                    "params._meta needs %s and %s.".formatted(Protocol.VERSION, Protocol.CAPABILITIES));
        }
        requireMirror("MCP-Protocol-Version", http.header("MCP-Protocol-Version"), version);
        if (!version.equals(Protocol.MODERN)) {
            throw unsupported(version);
        }
        requireMirror("Mcp-Method", http.header("Mcp-Method"), method);
        String name = switch (method) {
            case "tools/call", "prompts/get" -> McpJson.string(params, "name");
            case "resources/read" -> McpJson.string(params, "uri");
            default -> null;
        };
        if (name != null) {
            requireMirror("Mcp-Name", decode(http.header("Mcp-Name")), name);
        }
        JsonNode responses = params.get("inputResponses");
        if (responses != null
                && !(responses.isObject() && responses.valueStream().allMatch(JsonNode::isObject))) {
            throw RpcException.invalidParams("inputResponses must map each key to an object.");
        }
    }

    /** Checks that the headers which repeat arguments match the body, so that a proxy in front saw the same values. */
    static void checkArguments(HttpCall http, JsonNode schema, JsonNode value) {
        String name = McpJson.string(schema, "x-mcp-header");
        if (name != null) {
            String header = "Mcp-Param-" + name;
            String given = http.header(header);
            if (value.isValueNode() && !value.isNull()) {
                // 42.0 is an integer to JSON Schema, and its header says 42.
                boolean whole = value.isDouble() && value.canConvertToLong();
                requireMirror(
                        header,
                        decode(given),
                        whole && !value.asString().equals(given) ? Long.toString(value.asLong()) : value.asString());
            } else if (given != null) {
                throw new RpcException(
                        RpcException.HEADER_MISMATCH,
                        "The header %s has no argument in the body. Leave it out.".formatted(Messages.brief(header)));
            }
        }
        schema.path("properties").forEachEntry((key, inner) -> checkArguments(http, inner, value.path(key)));
    }

    static RpcException unsupported(String version) {
        return new RpcException(
                RpcException.UNSUPPORTED_VERSION,
                "Protocol version '%s' is not supported for this request.".formatted(Messages.brief(version)),
                McpJson.object().put("requested", version).set("supported", Protocol.versions()));
    }

    private static void requireMirror(String header, @Nullable String value, String inBody) {
        if (!inBody.equals(value)) {
            throw new RpcException(
                    RpcException.HEADER_MISMATCH,
                    "The header %s must be '%s', as in the body."
                            .formatted(Messages.brief(header), Messages.brief(inBody)));
        }
    }

    private static @Nullable String decode(@Nullable String header) {
        Matcher encoded = ENCODED.matcher(String.valueOf(header));
        if (!encoded.matches()) {
            return header;
        }
        String digits = encoded.group(1);
        return digits.length() % 4 == 0 && BaseEncoding.base64().canDecode(digits)
                ? new String(BaseEncoding.base64().decode(digits), UTF_8)
                : null;
    }
}
