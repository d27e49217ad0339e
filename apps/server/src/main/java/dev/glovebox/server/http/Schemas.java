package dev.glovebox.server.http;

import dev.glovebox.client.wire.Json;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** JSON Schemas of the types that {@link Json} reads and writes. */
final class Schemas {
    private static final Map<Class<?>, Map<String, Object>> PLAIN = Map.ofEntries(
            Map.entry(String.class, object("type", "string")),
            Map.entry(URI.class, object("type", "string", "format", "uri")),
            Map.entry(Instant.class, object("type", "string", "format", "date-time")),
            Map.entry(Duration.class, object("type", "string", "examples", List.of("250ms", "90s", "1h30m"))),
            Map.entry(byte[].class, object("type", "string", "contentEncoding", "base64")),
            Map.entry(Boolean.class, object("type", "boolean")),
            Map.entry(Integer.class, object("type", "integer", "format", "int32")),
            Map.entry(Long.class, object("type", "integer", "format", "int64")),
            Map.entry(Double.class, object("type", "number")),
            Map.entry(Map.class, object("type", "object")),
            Map.entry(Object.class, object()));

    private final Map<String, Object> named = new TreeMap<>();
    private final Map<Class<?>, String> names = new HashMap<>();

    /** The records met so far, by the names that references use. */
    Map<String, Object> named() {
        return named;
    }

    Object of(Type type) {
        if (type instanceof ParameterizedType generic) {
            Type[] arguments = generic.getActualTypeArguments();
            Object item = of(arguments[arguments.length - 1]);
            return generic.getRawType() == Map.class
                    ? object("type", "object", "additionalProperties", item)
                    : listOf(item);
        }
        Class<?> target = type instanceof Class<?> plain
                ? java.lang.invoke.MethodType.methodType(plain).wrap().returnType()
                : Object.class;
        if (target.isEnum()) {
            return object("type", "string", "enum", List.of(target.getEnumConstants()));
        } else if (target.isRecord()) {
            return object("$ref", "#/components/schemas/" + define(target));
        }
        return Objects.requireNonNull(PLAIN.get(target), () -> target + " has no JSON form.");
    }

    private String define(Class<?> record) {
        String name = names.get(record);
        if (name != null) {
            return name;
        }
        name = names.containsValue(record.getSimpleName()) ? record.getCanonicalName() : record.getSimpleName();
        names.put(record, name);
        Map<String, Object> properties = new LinkedHashMap<>();
        List<String> required = new ArrayList<>();
        for (RecordComponent field : record.getRecordComponents()) {
            Object schema = of(field.getGenericType());
            boolean nullable = field.getAnnotatedType().isAnnotationPresent(Nullable.class);
            properties.put(
                    field.getName(), nullable ? object("anyOf", List.of(schema, object("type", "null"))) : schema);
            if (!nullable && !Set.of(boolean.class, List.class, Map.class).contains(field.getType())) {
                required.add(field.getName());
            }
        }
        named.put(name, object("type", "object", "properties", properties, "required", required));
        return name;
    }

    static Map<String, Object> listOf(Object item) {
        return object("type", "array", "items", item);
    }

    /** An object that keeps its order, from names and values in turn. */
    static Map<String, Object> object(Object... namesAndValues) {
        Map<String, Object> object = new LinkedHashMap<>();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            object.put((String) namesAndValues[i], namesAndValues[i + 1]);
        }
        return object;
    }
}
