package dev.glovebox.policy.yaml;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Sizes;
import dev.glovebox.policy.error.InputErrors;
import dev.glovebox.policy.error.TypoAdvice;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;

/**
 * One value of a YAML document, with its line. Each way to read it refuses a value of another shape, with an
 * {@link ErrorCode#INVALID_POLICY} error that names the line.
 */
public final class Yaml {
    private static final Pattern NUMBER = Pattern.compile("-?\\d{1,18}(\\.\\d{1,18})?");

    /** What a node holds. */
    sealed interface Content {}

    /** Only a plain scalar, one without quotes, can be null, a boolean or a number. */
    record Scalar(String text, boolean plain) implements Content {}

    record Sequence(List<Yaml> items) implements Content {}

    record Mapping(Map<String, Yaml> entries) implements Content {}

    private final String document;
    private final String name;
    private final int line;
    private final Content content;

    Yaml(String document, String name, int line, Content content) {
        this.document = document;
        this.name = name;
        this.line = line;
        this.content = content;
    }

    /** Reads a document. Errors start with its name, such as "Policy" or "Manifest". An empty one is null. */
    public static Yaml parse(String document, String text) {
        return YamlReader.read(document, text);
    }

    /** The line of the value, or of its key where it has one. */
    public int line() {
        return line;
    }

    public boolean isNull() {
        return content instanceof Scalar(String text, boolean plain)
                && plain
                && (text.isEmpty() || text.equals("~") || text.equalsIgnoreCase("null"));
    }

    public boolean isMapping() {
        return content instanceof Mapping;
    }

    /** The entries of a mapping, in order. Null has none. */
    public Map<String, Yaml> entries() {
        if (content instanceof Mapping(Map<String, Yaml> entries)) {
            return entries;
        }
        if (isNull()) {
            return Map.of();
        }
        throw error("%s must hold keys and values, written as 'key: value'.".formatted(name));
    }

    /** Refuses a mapping that has any other key, and names the nearest valid one. */
    public Yaml only(String... keys) {
        return only(List.of(keys));
    }

    public Yaml only(List<String> valid) {
        if (!isMapping() && !isNull()) {
            throw error("%s must hold keys and values, written as {%s: ...}. Valid here: %s."
                    .formatted(name, valid.getFirst(), String.join(", ", valid)));
        }
        entries().forEach((key, value) -> {
            if (!valid.contains(key)) {
                throw value.error(
                        "unknown key '%s'. %s".formatted(InputErrors.shown(key), TypoAdvice.advice(key, valid)));
            }
        });
        return this;
    }

    public Optional<Yaml> get(String key) {
        return Optional.ofNullable(entries().get(key));
    }

    public Yaml require(String key) {
        return get(key).orElseThrow(() -> error("%s needs the key '%s'.".formatted(name, key)));
    }

    /** The items of the list under a key. A missing key has none. */
    public List<Yaml> list(String key) {
        return get(key).map(Yaml::list).orElse(List.of());
    }

    /** The items of a list. Null has none, and a lone scalar is a list of one. */
    public List<Yaml> list() {
        return switch (content) {
            case Sequence(List<Yaml> items) -> items;
            case Scalar _ -> isNull() ? List.of() : List.of(this);
            case Mapping _ -> throw error("%s must be a list. Start each entry with '- '.".formatted(name));
        };
    }

    /** A scalar as it was typed. */
    public String text() {
        if (content instanceof Scalar scalar && !isNull()) {
            return scalar.text();
        }
        throw error((isNull() ? "%s has no value. Give it one, or remove it." : "%s must be a single value.")
                .formatted(name));
    }

    public boolean bool() {
        return switch (text().strip().toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on" -> true;
            case "false", "no", "off" -> false;
            default -> throw error("%s must be true or false, not '%s'.".formatted(name, InputErrors.shown(text())));
        };
    }

    /** The boolean under a key. A missing key is false. */
    public boolean flag(String key) {
        return get(key).map(Yaml::bool).orElse(false);
    }

    public int integer(int least, int most) {
        String digits = text().strip();
        if (digits.matches("\\d{1,9}") && Integer.parseInt(digits) >= least && Integer.parseInt(digits) <= most) {
            return Integer.parseInt(digits);
        }
        throw error("%s must be a whole number from %d to %d, not '%s'."
                .formatted(name, least, most, InputErrors.shown(digits)));
    }

    /** A size in bytes. Whoever writes a small bare number does not mean bytes, so that is refused. */
    public long size() {
        long bytes = as(Sizes::parse);
        if (bytes < Sizes.MIB && NUMBER.matcher(text().strip()).matches()) {
            throw error("%s needs a unit, as in 512MiB or 2GiB.".formatted(name));
        }
        return bytes;
    }

    /** The constant of this name, in any letter case. */
    public <E extends Enum<E>> E choice(Class<E> type) {
        List<E> constants = List.of(type.getEnumConstants());
        List<String> names = constants.stream().map(YamlWriter::word).toList();
        int index = names.indexOf(text().strip().toLowerCase(Locale.ROOT));
        if (index < 0) {
            throw error("%s cannot be '%s'. %s"
                    .formatted(name, InputErrors.shown(text()), TypoAdvice.advice(text(), names)));
        }
        return constants.get(index);
    }

    /** The constant under a key, or the default if the key is missing. */
    public <E extends Enum<E>> E choice(String key, E usual) {
        return get(key).map(value -> value.choice(usual.getDeclaringClass())).orElse(usual);
    }

    /** Reads a scalar with a parser, and adds the line to the parser's error. */
    public <T> T as(Function<String, T> parser) {
        String text = text();
        return withLine(() -> parser.apply(text));
    }

    /** Runs a check, and adds this value's line to the check's error. */
    public <T> T withLine(Supplier<T> check) {
        try {
            return check.get();
        } catch (GloveboxException e) {
            throw error(e.getMessage());
        }
    }

    public JsonNode toJson() {
        JsonNodeFactory json = JsonNodeFactory.instance;
        return switch (content) {
            case Mapping(Map<String, Yaml> entries) -> {
                var object = json.objectNode();
                entries.forEach((key, value) -> object.set(key, value.toJson()));
                yield object;
            }
            case Sequence(List<Yaml> items) ->
                json.arrayNode().addAll(items.stream().map(Yaml::toJson).toList());
            case Scalar _ when isNull() -> json.nullNode();
            case Scalar(String text, boolean plain)
            when plain && (text.equalsIgnoreCase("true") || text.equalsIgnoreCase("false")) ->
                json.booleanNode(Boolean.parseBoolean(text));
            case Scalar(String text, boolean plain)
            when plain && NUMBER.matcher(text).matches() ->
                text.contains(".") ? json.numberNode(new BigDecimal(text)) : json.numberNode(Long.parseLong(text));
            case Scalar scalar -> json.stringNode(scalar.text());
        };
    }

    /** An error about this value. */
    public GloveboxException error(String problem) {
        return error(document, line, problem);
    }

    static GloveboxException error(String document, int line, String problem) {
        return new GloveboxException(ErrorCode.INVALID_POLICY, "%s, line %d: %s".formatted(document, line, problem));
    }
}
