package dev.glovebox.policy.request;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Finds the operations that an HTTP request would run. Where a server could see other ones, it finds none. */
public final class GraphqlRequest {
    public static final int LARGEST = 1 << 20;

    private static final JsonMapper JSON = JsonMapper.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();
    private static final Pattern TYPE =
            Pattern.compile("application/(json|graphql)(?: *; *charset=\"?utf-8\"?)?", Pattern.CASE_INSENSITIVE);
    private static final Set<String> FIELDS = Set.of("query", "operationName", "variables", "extensions");
    private static final Set<String> PARAMETERS = Set.of("query", "operationname", "variables");

    private GraphqlRequest() {}

    public static Optional<List<GraphqlDocument.Operation>> operations(Request request) {
        Request.Body body = request.body();
        if (request.isUpgrade() || !request.overrides().isEmpty()) {
            return Optional.empty();
        }
        if (body == null) {
            return request.isRead() ? inUrl(request.target()) : Optional.empty();
        }
        Matcher type = TYPE.matcher(String.join(",", request.header("content-type")));
        if (!request.method().equals("POST")
                || !body.complete()
                || !type.matches()
                || request.target().query() != null
                || !request.header("content-encoding").isEmpty()) {
            return Optional.empty();
        }
        String text = new String(body.bytes(), StandardCharsets.UTF_8);
        return type.group(1).equalsIgnoreCase("json") ? inJson(text) : GraphqlDocument.operations(text);
    }

    /** Every operation of the document counts, since servers differ in how they spell the parameter that picks one. */
    private static Optional<List<GraphqlDocument.Operation>> inUrl(RequestTarget target) {
        Map<String, List<String>> parameters = target.parameters();
        if (parameters.isEmpty()) {
            return Optional.of(List.of());
        }
        List<String> queries = parameters.getOrDefault("query", List.of());
        if (queries.size() != 1
                || !PARAMETERS.containsAll(parameters.keySet())
                || String.valueOf(target.query()).contains(";")) {
            return Optional.empty();
        }
        return GraphqlDocument.operations(
                new String(queries.getFirst().getBytes(StandardCharsets.ISO_8859_1), StandardCharsets.UTF_8));
    }

    private static Optional<List<GraphqlDocument.Operation>> inJson(String text) {
        JsonNode root;
        try {
            root = JSON.readTree(text);
        } catch (JacksonException _) {
            return Optional.empty();
        }
        List<GraphqlDocument.Operation> all = new ArrayList<>();
        for (JsonNode call : root.isArray() ? root.values() : List.of(root)) {
            Optional<List<GraphqlDocument.Operation>> operations = inCall(call);
            if (operations.isEmpty()) {
                return Optional.empty();
            }
            all.addAll(operations.get());
        }
        return Optional.of(all);
    }

    private static Optional<List<GraphqlDocument.Operation>> inCall(JsonNode call) {
        if (!call.path("query").isString()
                || !FIELDS.containsAll(call.propertyNames())
                || call.path("extensions").has("persistedQuery")) {
            return Optional.empty();
        }
        String name = call.path("operationName").isString()
                ? call.path("operationName").stringValue()
                : "";
        return GraphqlDocument.operations(call.path("query").stringValue()).map(operations -> {
            List<GraphqlDocument.Operation> named = operations.stream()
                    .filter(operation -> operation.name().equals(name))
                    .toList();
            return name.isEmpty() || named.isEmpty() ? operations : named;
        });
    }
}
