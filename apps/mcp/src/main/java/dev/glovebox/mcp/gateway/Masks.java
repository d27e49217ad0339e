package dev.glovebox.mcp.gateway;

import dev.glovebox.mcp.protocol.McpJson;
import dev.glovebox.policy.mcp.CredentialShapes;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.StringNode;

/**
 * Makes what a caller or a server said fit for the audit trail: short, and without credentials.
 *
 * @param secrets gives the first place in a text where a stored secret's value starts, or -1
 */
record Masks(ToIntFunction<String> secrets) {
    private static final String HIDDEN = "[hidden]";
    private static final int LONGEST_ARGUMENTS = 2000;
    private static final int LONGEST_VALUE = 256;
    private static final int LONGEST_NAME = 64;

    /** A credential that starts in the part that is shown may end this far past it. */
    private static final int LONGEST_SECRET = 16 * 1024;

    private static final Pattern CREDENTIAL = Pattern.compile(CredentialShapes.VALUE.pattern()
            + "|e2b_[0-9a-f]{20}|-----BEGIN [A-Z ]{0,40}PRIVATE KEY"
            + "|(?i:(token|secret|passw(or)?d|(api|access|private)[-_]?key|authorization|cookie)[\"']?\\s{0,9}[:=]"
            + "|--(token|secret|password|api-?key)\\s)");

    /** Arguments as JSON text, which may be cut. */
    String arguments(JsonNode arguments) {
        var out = new StringBuilder();
        append(out, arguments);
        return out.toString();
    }

    /** A text up to its first credential, since nothing says where that ends. */
    String text(String text, int longest) {
        String searched = text.substring(0, Math.min(text.length(), longest + LONGEST_SECRET));
        Matcher shaped = CREDENTIAL.matcher(searched).region(0, Math.min(searched.length(), longest + 1000));
        int found = IntStream.of(secrets.applyAsInt(searched), shaped.find() ? shaped.start() : -1)
                .filter(start -> start >= 0)
                .min()
                .orElse(Integer.MAX_VALUE);
        if (found < longest) {
            return text.substring(0, found) + HIDDEN;
        }
        return text.length() <= longest
                ? text
                : "%s... (%d more characters)".formatted(text.substring(0, longest), text.length() - longest);
    }

    private void append(StringBuilder out, JsonNode value) {
        if (value.isObject()) {
            // Headers and variables often come as pairs of a name and a value.
            boolean pair = isSensitive(McpJson.string(value, "name")) || isSensitive(McpJson.string(value, "key"));
            each(out.append('{'), value.properties(), field -> {
                out.append(StringNode.valueOf(text(field.getKey(), LONGEST_NAME)))
                        .append(':');
                boolean hidden =
                        isSensitive(field.getKey()) || (pair && field.getKey().equals("value"));
                append(out, hidden ? StringNode.valueOf(HIDDEN) : field.getValue());
            });
            out.append('}');
        } else if (value.isArray()) {
            each(out.append('['), value, item -> append(out, item));
            out.append(']');
        } else {
            String whole = value.isString() ? value.asString() : value.toString();
            String shown = text(whole, LONGEST_VALUE);
            out.append(shown.equals(whole) ? value : StringNode.valueOf(shown));
        }
    }

    private static <T> void each(StringBuilder out, Iterable<T> items, Consumer<T> append) {
        String separator = "";
        for (T item : items) {
            out.append(separator);
            if (out.length() > LONGEST_ARGUMENTS) {
                out.append("...");
                return;
            }
            append.accept(item);
            separator = ",";
        }
    }

    private static boolean isSensitive(@Nullable String name) {
        return name != null
                && (name.length() > LONGEST_NAME
                        || CredentialShapes.NAME
                                .matcher(name.replaceAll("(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]", "_"))
                                .matches());
    }
}
