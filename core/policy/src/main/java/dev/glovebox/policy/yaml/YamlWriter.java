package dev.glovebox.policy.yaml;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes a YAML mapping on one line. A null value is left out. */
public final class YamlWriter {
    private static final Pattern PLAIN = Pattern.compile("(?!(?i:null)$)\\w[\\w.-]*");

    private final List<String> entries = new ArrayList<>();

    public YamlWriter put(String key, @Nullable Object value) {
        if (value != null) {
            entries.add(key + ": " + write(value));
        }
        return this;
    }

    public YamlWriter putUnlessEmpty(String key, Collection<?> values) {
        return put(key, values.isEmpty() ? null : values);
    }

    public YamlWriter flag(String key, boolean set) {
        return put(key, set ? Boolean.TRUE : null);
    }

    /** The entries, one to a line. */
    public String block() {
        return entries.stream().map(entry -> entry + "\n").collect(Collectors.joining());
    }

    public boolean isEmpty() {
        return entries.isEmpty();
    }

    @Override
    public String toString() {
        return "{" + String.join(", ", entries) + "}";
    }

    public static String word(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    private static String write(Object value) {
        return switch (value) {
            case YamlWriter mapping -> mapping.toString();
            case Enum<?> constant -> word(constant);
            case Collection<?> items ->
                items.stream().map(YamlWriter::write).collect(Collectors.joining(", ", "[", "]"));
            default -> quote(value.toString());
        };
    }

    private static String quote(String text) {
        if (PLAIN.matcher(text).matches()) {
            return text;
        }
        StringBuilder quoted = new StringBuilder("\"");
        text.codePoints().forEach(c -> {
            if (c < ' ' || c > '~') {
                quoted.append("\\U%08x".formatted(c));
            } else {
                quoted.append(c == '"' || c == '\\' ? "\\" : "").append((char) c);
            }
        });
        return quoted.append('"').toString();
    }
}
