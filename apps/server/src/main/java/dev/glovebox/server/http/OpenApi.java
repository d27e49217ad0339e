package dev.glovebox.server.http;

import dev.glovebox.client.wire.Version;
import dev.glovebox.client.wire.Wire;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** The OpenAPI document, made from the routes' declarations. */
public final class OpenApi {
    private static final Pattern PATH_PARAMETER = Pattern.compile("\\{(\\w+)}");

    private final Schemas schemas = new Schemas();

    private OpenApi() {}

    public static Map<String, Object> describe(Routes routes) {
        return new OpenApi().document(routes);
    }

    private Map<String, Object> document(Routes routes) {
        Map<String, Map<String, Object>> paths = new TreeMap<>();
        for (Route route : routes.all()) {
            if (route.path.startsWith(Wire.ROOT + "/")) {
                paths.computeIfAbsent(route.path, _ -> new TreeMap<>())
                        .put(route.method.toLowerCase(Locale.ROOT), operation(route));
            }
        }
        Map<String, Object> document = new LinkedHashMap<>();
        document.put("openapi", "3.1.0");
        document.put("info", Schemas.object("title", "Glovebox", "version", Version.current()));
        document.put("paths", paths);
        var key = Map.of("key", Schemas.object("type", "http", "scheme", "bearer"));
        document.put("components", Schemas.object("securitySchemes", key, "schemas", schemas.named()));
        return document;
    }

    private Map<String, Object> operation(Route route) {
        Map<String, Object> operation = new LinkedHashMap<>();
        operation.put("summary", route.summary);
        operation.put("x-access", route.access);
        operation.put("security", route.access == Access.OPEN ? List.of() : List.of(Map.of("key", List.of())));
        operation.put("parameters", parameters(route));
        if (route.request != null) {
            operation.put("requestBody", Map.of("content", content(route.request)));
        }
        Map<String, Object> responses = new TreeMap<>();
        if (route.response != null) {
            responses.put("200", Schemas.object("description", "Done.", "content", content(route.response)));
        } else {
            responses.put(route.anyQuery ? "2XX" : "204", Map.of("description", "Done."));
        }
        var failure = Map.of(Wire.JSON, Map.of("schema", schemas.of(Wire.Failure.class)));
        responses.put("default", Schemas.object("description", "Refused or failed.", "content", failure));
        operation.put("responses", responses);
        return operation;
    }

    private List<Object> parameters(Route route) {
        List<Object> parameters = new ArrayList<>();
        PATH_PARAMETER
                .matcher(route.path)
                .results()
                .forEach(found -> parameters.add(parameter(found.group(1), "path", true)));
        route.queries.forEach((name, meaning) -> {
            Map<String, Object> parameter = parameter(name, "query", route.requiredQueries.contains(name));
            parameter.put("description", meaning);
            parameters.add(parameter);
        });
        return parameters;
    }

    private Map<String, Object> parameter(String name, String place, boolean required) {
        return Schemas.object("name", name, "in", place, "required", required, "schema", schemas.of(String.class));
    }

    private Map<String, Object> content(Route.Shape shape) {
        Map<String, Object> content = new TreeMap<>();
        if (shape.type() != null) {
            Object one = schemas.of(shape.type());
            content.put(shape.mediaType(), Map.of("schema", shape.list() ? Schemas.listOf(one) : one));
        } else {
            content.put(shape.mediaType(), Map.of());
        }
        if (!shape.events().isEmpty()) {
            Map<String, Object> events = new TreeMap<>(Map.of("error", schemas.of(Wire.Failure.class)));
            shape.events().forEach((name, type) -> events.put(name, schemas.of(type)));
            Map<String, Object> line = Schemas.object("type", "object", "properties", events, "maxProperties", 1);
            line.put("description", "One line. Empty lines are heartbeats.");
            content.put(Wire.EVENTS, Map.of("schema", line));
        }
        return content;
    }
}
