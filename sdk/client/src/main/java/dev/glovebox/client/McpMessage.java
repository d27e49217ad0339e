package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.client.wire.Json;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.json.JsonFactory;

/** The few fields of a message that the transport needs. The daemon validates it, so a broken message is sent too. */
final class McpMessage {
    private static final JsonFactory JSON = new JsonFactory();
    private static final String VERSION = "/params/_meta/io.modelcontextprotocol~1protocolVersion";
    private static final Set<String> OPENED = Set.of("/params", "/params/_meta", "/error");

    final byte[] bytes;
    private final Map<String, Object> fields = new HashMap<>();

    McpMessage(byte[] bytes) {
        this.bytes = bytes;
        try (JsonParser in = JSON.createParser(ObjectReadContext.empty(), bytes)) {
            if (in.nextToken() == JsonToken.START_OBJECT) {
                read(in, "");
            }
        } catch (JacksonException broken) {
            return;
        }
    }

    private void read(JsonParser in, String parent) {
        for (String name = in.nextName(); name != null; name = in.nextName()) {
            String path = parent + "/" + name.replace("/", "~1");
            JsonToken token = in.nextToken();
            if (token == JsonToken.START_OBJECT && OPENED.contains(path)) {
                read(in, path);
            } else if (token == JsonToken.VALUE_STRING) {
                fields.put(path, in.getString());
            } else if (token == JsonToken.VALUE_NUMBER_INT) {
                fields.put(path, in.getLongValue());
            } else {
                in.skipChildren();
            }
        }
    }

    @Nullable
    String method() {
        return text("/method");
    }

    @Nullable
    String errorMessage() {
        return text("/error/message");
    }

    /** The id of a request, or of the request that a cancellation names. */
    @Nullable
    Object subject() {
        return fields.get(isCancellation() ? "/params/requestId" : "/id");
    }

    boolean isCancellation() {
        return !hasId() && "notifications/cancelled".equals(method());
    }

    boolean hasId() {
        return fields.containsKey("/id");
    }

    boolean isRequest() {
        return hasId() && method() != null;
    }

    boolean isModern() {
        return fields.containsKey(VERSION);
    }

    /** The parts of the body that modern protocol versions repeat in headers. */
    Map<String, String> mirroredHeaders() {
        Map<String, String> headers = new HashMap<>();
        if (isModern()) {
            headers.put("MCP-Protocol-Version", header(text(VERSION)));
            headers.put("Mcp-Method", header(method()));
            headers.put("Mcp-Name", header(text("resources/read".equals(method()) ? "/params/uri" : "/params/name")));
            headers.values().removeIf(String::isEmpty);
        }
        return headers;
    }

    /** An error response to this request. */
    byte[] failure(String message) {
        Object id = Objects.requireNonNull(fields.get("/id"));
        return Json.write(Map.of("jsonrpc", "2.0", "id", id, "error", Map.of("code", -32603, "message", message)));
    }

    private @Nullable String text(String path) {
        return fields.get(path) instanceof String text ? text : null;
    }

    private static String header(@Nullable String value) {
        if (value == null) {
            return "";
        }
        return value.chars().allMatch(c -> c > ' ' && c < 0x7f) && !value.startsWith("=?")
                ? value
                : "=?base64?" + Base64.getEncoder().encodeToString(value.getBytes(UTF_8)) + "?=";
    }
}
