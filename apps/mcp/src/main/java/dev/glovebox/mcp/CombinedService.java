package dev.glovebox.mcp;

import dev.glovebox.mcp.protocol.Futures;
import dev.glovebox.mcp.protocol.McpCall;
import dev.glovebox.mcp.protocol.McpJson;
import dev.glovebox.mcp.protocol.Messages;
import dev.glovebox.mcp.protocol.Protocol;
import dev.glovebox.mcp.protocol.RpcException;
import dev.glovebox.mcp.protocol.Service;
import dev.glovebox.policy.mcp.McpNames;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Several servers as one. Tools and prompts are named {@code SERVER__NAME} and resources {@code glovebox:SERVER:URI}, so
 * that no server can stand in for another. Glovebox's own tools keep their names.
 */
record CombinedService(Service own, Map<String, Service> servers) implements Service {
    private static final String SCHEME = "glovebox:";
    private static final int MAX_PAGES = 100;

    /** Always all features: a legacy client asks once, and servers may be added later. */
    @Override
    public Set<String> features() {
        return Set.copyOf(Protocol.FEATURES);
    }

    @Override
    public @Nullable String instructions() {
        List<String> parts =
                new ArrayList<>(Stream.ofNullable(own.instructions()).toList());
        servers.forEach((name, server) -> {
            if (server.instructions() != null) {
                parts.add("The server whose tools start with %s%s says:\n%s"
                        .formatted(name, McpNames.SEPARATOR, server.instructions()));
            }
        });
        return parts.isEmpty() ? null : String.join("\n\n", parts);
    }

    @Override
    public List<ObjectNode> tools() {
        return Stream.concat(own.tools().stream(), prefixed(Service::tools)).toList();
    }

    @Override
    public List<ObjectNode> prompts() {
        return prefixed(Service::prompts).toList();
    }

    private Stream<ObjectNode> prefixed(Function<Service, List<ObjectNode>> list) {
        return servers.entrySet().stream()
                .flatMap(server -> list.apply(server.getValue()).stream().map(entry -> {
                    String name = server.getKey()
                            + McpNames.SEPARATOR
                            + entry.path("name").asString();
                    return McpJson.shallowCopy(entry).put("name", name);
                }));
    }

    @Override
    public void expectCalls() {
        servers.values().forEach(Service::expectCalls);
    }

    @Override
    public ObjectNode serve(String method, ObjectNode params, McpCall call) {
        return switch (method) {
            case "resources/list" -> gather(method, params, "resources", call);
            case "resources/templates/list" -> gather(method, params, "resourceTemplates", call);
            default -> route(method, params, call);
        };
    }

    private ObjectNode route(String method, ObjectNode params, McpCall call) {
        ObjectNode named = params;
        if (method.equals("completion/complete")) {
            named = McpJson.shallowCopy(params.path("ref"));
            params.set("ref", named);
        }
        boolean resource = method.equals("resources/read")
                || named.path("type").asString("").equals("ref/resource");
        String key = resource ? "uri" : "name";
        String whole = named.path(key).asString("");
        String[] parts = resource
                ? (whole.startsWith(SCHEME) ? whole.substring(SCHEME.length()) : "").split(":", 2)
                : whole.split(McpNames.SEPARATOR, 2);
        Service server = parts.length == 2 ? servers.get(parts[0]) : null;
        if (server == null && method.equals("tools/call")) {
            return own.serve(method, params, call);
        }
        if (server == null) {
            throw new RpcException(
                    method.equals("resources/read")
                            ? RpcException.LEGACY_RESOURCE_NOT_FOUND
                            : RpcException.INVALID_PARAMS,
                    "No server has '%s'.".formatted(Messages.brief(whole)),
                    McpJson.object().put(key, whole));
        }
        named.put(key, parts[1]);
        ObjectNode result = server.serve(method, params, call);
        Stream.of(
                        result.path("contents").valueStream(),
                        result.path("content").valueStream(),
                        result.path("messages").valueStream().map(message -> message.path("content")))
                .flatMap(blocks -> blocks)
                .forEach(block -> qualify(parts[0], block.has("resource") ? block.path("resource") : block));
        return result;
    }

    /** Asks all servers at once. One that fails is left out, so that it cannot hide the others' resources. */
    private ObjectNode gather(String method, ObjectNode params, String key, McpCall call) {
        Messages.requireFirstPage(params);
        List<CompletableFuture<List<JsonNode>>> lists = servers.entrySet().stream()
                .filter(server -> server.getValue().features().contains("resources"))
                .map(server -> Futures.start(() -> pages(server.getKey(), server.getValue(), method, key, call))
                        .exceptionally(_ -> List.of()))
                .toList();
        return Messages.list(
                key, lists.stream().flatMap(list -> list.join().stream()).toList());
    }

    private static List<JsonNode> pages(String name, Service server, String method, String key, McpCall call) {
        List<JsonNode> entries = new ArrayList<>();
        ObjectNode params = McpJson.object();
        long size = 0;
        for (int page = 0; page < MAX_PAGES && size < McpJson.MAX_MESSAGE; page++) {
            ObjectNode result = server.serve(method, params, call);
            size += McpJson.size(result);
            result.path(key).valueStream().filter(JsonNode::isObject).forEach(entries::add);
            if (McpJson.string(result, "nextCursor") == null) {
                break;
            }
            params = McpJson.object().put("cursor", McpJson.string(result, "nextCursor"));
        }
        entries.forEach(entry -> qualify(name, entry));
        return entries;
    }

    private static void qualify(String server, JsonNode entry) {
        for (String key : List.of("uri", "uriTemplate")) {
            if (entry instanceof ObjectNode object && McpJson.string(entry, key) != null) {
                object.put(key, SCHEME + server + ":" + McpJson.string(entry, key));
            }
        }
    }
}
