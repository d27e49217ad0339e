package dev.glovebox.cli.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.TokenStreamFactory;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonReadFeature;
import tools.jackson.dataformat.toml.TomlFactory;

/** One JSON or TOML file of settings, as the guest gets it. It uses the streaming parsers, which start much faster. */
final class SettingsFile {
    /** A value that stands for the content of a file of the host. */
    private static final String FILE_REFERENCE = "{file:";

    private final TokenStreamFactory format;
    private final SettingsPlan.Filter filter;
    private final Map<String, Object> values = new LinkedHashMap<>();

    SettingsFile(String path, SettingsPlan.Filter filter) {
        this.filter = filter;
        this.format = path.endsWith(".toml")
                ? new TomlFactory()
                : JsonFactory.builder()
                        .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS, JsonReadFeature.ALLOW_TRAILING_COMMA)
                        .streamReadConstraints(StreamReadConstraints.builder()
                                .maxNestingDepth(100)
                                .build())
                        .build();
    }

    /**
     * Takes the listed keys of the user's file, but for values that must stay on the host.
     *
     * @return the names of what was left out
     * @throws IOException if the file is damaged. The message quotes none of it.
     */
    List<String> take(byte[] content, Predicate<String> staysHere) throws IOException {
        String text = new String(content, UTF_8).replaceFirst("^\uFEFF", "");
        try (JsonParser in = format.createParser(ObjectReadContext.empty(), text)) {
            List<String> leftOut = new ArrayList<>();
            if (in.nextToken() != null) {
                if (!(read(in) instanceof Table table) || in.nextToken() != null) {
                    throw new IOException("it is not one table of settings");
                }
                values.putAll(
                        kept(table, List.of(), staysHere.or(value -> value.contains(FILE_REFERENCE)), leftOut).entries);
            }
            return leftOut;
        } catch (JacksonException e) {
            throw new IOException(
                    e.getLocation() == null
                            ? "it cannot be parsed"
                            : "it has a fault at line " + e.getLocation().getLineNr(),
                    e);
        }
    }

    boolean isEmpty() {
        return values.isEmpty();
    }

    /** What was taken, under what the preset sets. */
    byte[] content() {
        var all = new Table(values);
        if (filter.set() != null) {
            try (JsonParser in = filter.set().toJson().traverse(ObjectReadContext.empty())) {
                in.nextToken();
                all.merge((Table) read(in));
            }
        }
        var bytes = new ByteArrayOutputStream();
        try (JsonGenerator out = format.createGenerator(ObjectWriteContext.empty(), bytes)) {
            write(all, out);
        }
        return bytes.toByteArray();
    }

    private Table kept(Table table, List<String> above, Predicate<String> staysHere, List<String> leftOut) {
        var kept = new Table(new LinkedHashMap<>());
        table.entries.forEach((key, value) -> {
            List<String> name = Stream.concat(above.stream(), Stream.of(key)).toList();
            List<Integer> depths = filter.keep().stream()
                    .map(pattern -> pattern.split("\\.", -1))
                    .filter(parts -> IntStream.range(0, Math.min(parts.length, name.size()))
                            .allMatch(i -> parts[i].equals("*") || parts[i].equals(name.get(i))))
                    .map(parts -> parts.length)
                    .toList();
            if (value instanceof Table inner && !depths.isEmpty() && !staysHere.test(key)) {
                Table rest = kept(inner, name, staysHere, leftOut);
                if (!rest.entries.isEmpty()) {
                    kept.entries.put(key, rest);
                }
            } else if (depths.stream().anyMatch(depth -> depth <= name.size()) && !mustStay(key, value, staysHere)) {
                kept.entries.put(key, value);
            } else if (!staysHere.test(key)) {
                leftOut.add(String.join(".", name));
            }
        });
        return kept;
    }

    private static boolean mustStay(String key, Object value, Predicate<String> staysHere) {
        return staysHere.test(key)
                || switch (value) {
                    case String text -> staysHere.test(text) || Credentials.isName(key);
                    case List<?> items -> items.stream().anyMatch(item -> mustStay(key, item, staysHere));
                    case Table table ->
                        table.entries.entrySet().stream()
                                .anyMatch(entry -> mustStay(entry.getKey(), entry.getValue(), staysHere));
                    default -> false;
                };
    }

    private static Object read(JsonParser in) {
        JsonToken token = in.currentToken();
        if (token == JsonToken.START_OBJECT) {
            var table = new Table(new LinkedHashMap<>());
            for (String key = in.nextName(); key != null; key = in.nextName()) {
                in.nextToken();
                table.entries.put(key, read(in));
            }
            return table;
        } else if (token == JsonToken.START_ARRAY) {
            List<Object> items = new ArrayList<>();
            while (in.nextToken() != JsonToken.END_ARRAY) {
                items.add(read(in));
            }
            return items;
        }
        return token.isNumeric()
                ? in.getNumberValue()
                : token.isBoolean() || token == JsonToken.VALUE_NULL ? token : in.getString();
    }

    private static void write(Object value, JsonGenerator out) {
        switch (value) {
            case Table table -> {
                out.writeStartObject();
                table.entries.forEach((key, each) -> write(each, out.writeName(key)));
                out.writeEndObject();
            }
            case List<?> items -> {
                out.writeStartArray();
                items.forEach(each -> write(each, out));
                out.writeEndArray();
            }
            case Number number -> out.writeNumber(number.toString());
            case JsonToken token when token.isBoolean() -> out.writeBoolean(token == JsonToken.VALUE_TRUE);
            case JsonToken _ -> out.writeNull();
            default -> out.writeString(value.toString());
        }
    }

    private record Table(Map<String, Object> entries) {
        Table merge(Table over) {
            over.entries.forEach((key, value) -> entries.merge(
                    key,
                    value,
                    (old, given) ->
                            old instanceof Table below && given instanceof Table above ? below.merge(above) : given));
            return this;
        }
    }
}
