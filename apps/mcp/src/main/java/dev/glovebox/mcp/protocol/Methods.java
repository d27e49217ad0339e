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

/** Maps each era's methods onto a {@link Service}. A method that is not named here is refused. */
final class Methods {
    static final String LISTEN = "subscriptions/listen";

    private static final Set<String> CACHEABLE = Set.of(
            "server/discover",
            "tools/list",
            "prompts/list",
            "resources/list",
            "resources/templates/list",
            "resources/read");
    private static final Duration RECHECK = Duration.ofMinutes(1);

    private final Directory directory;

    Methods(Directory directory) {
        this.directory = directory;
    }

    ObjectNode serve(Exchange exchange) {
        Request request = exchange.request();
        Service service = directory.find(request.caller(), request.server());
        Session session = request.session();
        if (session != null) {
            return legacy(service, session, exchange);
        }
        ObjectNode result = modern(service, exchange).put("resultType", "complete");
        result.set("_meta", Json.shallowCopy(result.path("_meta")).set(Protocol.SERVER_INFO, Protocol.identity()));
        if (CACHEABLE.contains(request.method())) {
            // What a key sees depends on its policy, and a quarantine takes effect at once.
            result.put("ttlMs", 0).put("cacheScope", "private");
        }
        return result;
    }

    private ObjectNode legacy(Service service, Session session, Exchange exchange) {
        ObjectNode params = exchange.request().params();
        return switch (exchange.request().method()) {
            case "initialize" ->
                describe(service).put("protocolVersion", session.version).set("serverInfo", Protocol.identity());
            case "ping" -> Json.object();
            case "logging/setLevel" -> {
                String level = params.path("level").asString("");
                if (!Protocol.LOG_LEVELS.contains(level)) {
                    throw new RpcException(
                            RpcException.INVALID_PARAMS, "The level must be one of " + Protocol.LOG_LEVELS);
                }
                session.logLevel = level;
                yield Json.object();
            }
            case LISTEN -> watch(exchange, true, true, Json.object(), session.announced);
            default -> LegacyResults.fit(shared(service, exchange), session.version);
        };
    }

    private ObjectNode modern(Service service, Exchange exchange) {
        Request request = exchange.request();
        return switch (request.method()) {
            case "server/discover" -> describe(service).set("supportedVersions", Protocol.versions());
            case LISTEN -> {
                JsonNode filter = request.params().path("notifications");
                ObjectNode tag = Json.object();
                tag.putObject("_meta").set(Protocol.SUBSCRIPTION, request.id());
                yield watch(
                        exchange,
                        filter.path("toolsListChanged").asBoolean(false),
                        filter.path("promptsListChanged").asBoolean(false),
                        tag,
                        new HashMap<>());
            }
            default -> shared(service, exchange);
        };
    }

    private static ObjectNode shared(Service service, Exchange exchange) {
        String method = exchange.request().method();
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
            Messages.requireFirstPage(exchange.request().params());
        }
        return switch (method) {
            case "tools/list" -> {
                service.expectCalls();
                yield list("tools", service.tools());
            }
            case "prompts/list" -> list("prompts", service.prompts());
            default ->
                service.serve(
                        method, Json.shallowCopy(exchange.request().params()).without("_meta"), exchange);
        };
    }

    private static ObjectNode list(String key, List<ObjectNode> entries) {
        ObjectNode result = Json.object();
        result.putArray(key).addAll(entries);
        return result;
    }

    private static ObjectNode describe(Service service) {
        service.expectCalls();
        ObjectNode result = Json.object();
        ObjectNode capabilities = result.putObject("capabilities");
        capabilities.putObject("tools").put("listChanged", true);
        service.features().forEach(capabilities::putObject);
        if (capabilities.get("prompts") instanceof ObjectNode prompts) {
            prompts.put("listChanged", true);
        }
        String instructions = service.instructions();
        return instructions == null ? result : result.put("instructions", instructions);
    }

    /** Tells the client whenever its own view of a list changes, until it leaves or loses its right to the endpoint. */
    private ObjectNode watch(
            Exchange exchange, boolean tools, boolean prompts, ObjectNode tag, Map<String, String> announced) {
        Request request = exchange.request();
        CompletableFuture<Void> change = directory.nextChange();
        Service before = directory.find(request.caller(), request.server());
        announced.putIfAbsent("tools", hash(before.tools()));
        announced.putIfAbsent("prompts", hash(before.prompts()));
        if (request.modern()) {
            ObjectNode acknowledged = Json.shallowCopy(tag);
            acknowledged.set(
                    "notifications",
                    Json.object()
                            .put("toolsListChanged", tools)
                            .put("promptsListChanged", prompts)
                            .removeIf(wanted -> !wanted.asBoolean()));
            exchange.offer("notifications/subscriptions/acknowledged", acknowledged);
        }
        while (true) {
            try {
                exchange.await(change, RECHECK);
            } catch (TimeoutException e) {
                exchange.checkWanted();
            }
            change = directory.nextChange();
            Service now = directory.find(request.caller(), request.server());
            if (tools) {
                announce(exchange, "tools", hash(now.tools()), tag, announced);
            }
            if (prompts) {
                announce(exchange, "prompts", hash(now.prompts()), tag, announced);
            }
        }
    }

    private static void announce(
            Exchange exchange, String list, String hash, ObjectNode tag, Map<String, String> announced) {
        if (!hash.equals(announced.put(list, hash))) {
            exchange.offer("notifications/" + list + "/list_changed", tag);
        }
    }

    private static String hash(List<ObjectNode> entries) {
        return Json.exactHash(Json.object().arrayNode().addAll(entries));
    }
}
