package dev.glovebox.mcp.protocol;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Maps the methods of each protocol version onto a {@link Service}. A method that is not named here is refused. */
record Methods(Directory directory) {
    static final String LISTEN = "subscriptions/listen";

    private static final Set<String> CACHEABLE = Set.of(
            "server/discover",
            "tools/list",
            "prompts/list",
            "resources/list",
            "resources/templates/list",
            "resources/read");
    private static final List<String> LISTS = List.of("tools", "prompts");
    private static final Duration RECHECK = Duration.ofMinutes(1);

    ObjectNode serve(OpenCall call) {
        McpRequest request = call.request();
        Service service = directory.find(request.caller(), request.server());
        Session session = request.session();
        if (session != null) {
            return legacy(service, session, call);
        }
        ObjectNode result = modern(service, call).put("resultType", "complete");
        result.set("_meta", McpJson.shallowCopy(result.path("_meta")).set(Protocol.SERVER_INFO, Protocol.identity()));
        if (CACHEABLE.contains(request.method())) {
            // What a key sees depends on its policy, and a quarantine takes effect at once.
            result.put("ttlMs", 0).put("cacheScope", "private");
        }
        return result;
    }

    private ObjectNode legacy(Service service, Session session, OpenCall call) {
        ObjectNode params = call.request().params();
        return switch (call.request().method()) {
            case "initialize" ->
                describe(service).put("protocolVersion", session.version).set("serverInfo", Protocol.identity());
            case "ping" -> McpJson.object();
            case "logging/setLevel" -> {
                String level = params.path("level").asString("");
                if (!Protocol.LOG_LEVELS.contains(level)) {
                    throw RpcException.invalidParams("The level must be one of " + Protocol.LOG_LEVELS);
                }
                session.logLevel = level;
                yield McpJson.object();
            }
            case LISTEN -> watch(call, LISTS, McpJson.object(), session.announced);
            default -> LegacyResults.fit(shared(service, call), session.version);
        };
    }

    private ObjectNode modern(Service service, OpenCall call) {
        McpRequest request = call.request();
        return switch (request.method()) {
            case "server/discover" -> describe(service).set("supportedVersions", Protocol.versions());
            case LISTEN -> {
                JsonNode filter = request.params().path("notifications");
                ObjectNode tag = McpJson.object();
                tag.putObject("_meta").set(Protocol.SUBSCRIPTION, request.id());
                List<String> wanted = LISTS.stream()
                        .filter(list -> filter.path(list + "ListChanged").asBoolean(false))
                        .toList();
                yield watch(call, wanted, tag, new HashMap<>());
            }
            default -> shared(service, call);
        };
    }

    private static ObjectNode shared(Service service, OpenCall call) {
        String method = call.request().method();
        String feature = switch (method) {
            case "tools/list", "tools/call" -> "tools";
            case "prompts/list", "prompts/get" -> "prompts";
            case "resources/list", "resources/templates/list", "resources/read" -> "resources";
            case "completion/complete" -> "completions";
            default -> throw RpcException.methodNotFound(method);
        };
        if (!feature.equals("tools") && !service.features().contains(feature)) {
            throw RpcException.methodNotFound(method);
        }
        if (method.equals("tools/list") || method.equals("prompts/list")) {
            Messages.requireFirstPage(call.request().params());
        }
        return switch (method) {
            case "tools/list" -> {
                service.expectCalls();
                yield list("tools", service.tools(), call);
            }
            case "prompts/list" -> list("prompts", service.prompts(), call);
            default ->
                service.serve(
                        method, McpJson.shallowCopy(call.request().params()).without("_meta"), call);
        };
    }

    private static ObjectNode list(String key, List<ObjectNode> entries, McpCall call) {
        ObjectNode list = Messages.list(key, entries);
        call.charge().add(McpJson.weight(list));
        return list;
    }

    private static ObjectNode describe(Service service) {
        service.expectCalls();
        ObjectNode result = McpJson.object();
        ObjectNode capabilities = result.putObject("capabilities");
        capabilities.putObject("tools").put("listChanged", true);
        service.features().forEach(capabilities::putObject);
        if (capabilities.get("prompts") instanceof ObjectNode prompts) {
            prompts.put("listChanged", true);
        }
        String instructions = service.instructions();
        return instructions == null ? result : result.put("instructions", instructions);
    }

    /** Notifies the client whenever its view of a list changes, until the client leaves or loses its right to the endpoint. */
    private ObjectNode watch(OpenCall call, List<String> lists, ObjectNode tag, Map<String, String> announced) {
        McpRequest request = call.request();
        CompletableFuture<Void> change = directory.nextChange();
        Service before = directory.find(request.caller(), request.server());
        LISTS.forEach(list -> announced.putIfAbsent(list, hash(before, list)));
        if (request.modern()) {
            ObjectNode acknowledged = McpJson.shallowCopy(tag);
            ObjectNode accepted = acknowledged.putObject("notifications");
            lists.forEach(list -> accepted.put(list + "ListChanged", true));
            call.offer("notifications/subscriptions/acknowledged", acknowledged);
        }
        while (true) {
            try {
                call.await(change, RECHECK);
            } catch (TimeoutException e) {
                call.checkWanted();
            }
            change = directory.nextChange();
            Service now = directory.find(request.caller(), request.server());
            for (String list : lists) {
                String hash = hash(now, list);
                if (!hash.equals(announced.put(list, hash))) {
                    call.offer("notifications/" + list + "/list_changed", tag);
                }
            }
        }
    }

    private static String hash(Service service, String list) {
        return McpJson.exactHash(Messages.list(list, list.equals("tools") ? service.tools() : service.prompts()));
    }
}
