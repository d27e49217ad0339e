package dev.glovebox.runtime.internal.access;

import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.regex.Pattern;

/** Checks the names, labels and paths that callers choose. */
public final class Validation {
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_.-]{0,62}");
    private static final Pattern REFERENCE = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_.:/@-]{0,254}");
    private static final int MAX_PAIRS = 1024;
    private static final int MAX_PAIRS_LENGTH = 512 * 1024;
    private static final int MAX_VARIABLE = 128 * 1024;

    private Validation() {}

    /** The name of a sandbox or a volume. */
    public static String name(String kind, String name) {
        return matching(NAME, kind, name, "up to 63 letters, digits, '_', '.' and '-'");
    }

    /** The name of an image or a snapshot, which may have a path and a tag. */
    public static String reference(String kind, String name) {
        return matching(REFERENCE, kind, name, "up to 255 letters, digits, '_', '.', '-', ':', '/' and '@'");
    }

    private static String matching(Pattern pattern, String kind, String name, String rule) {
        if (!pattern.matcher(name).matches()) {
            throw Errors.invalid(
                    "'%s' cannot name %s. Use %s, starting with a letter or digit.", SafeText.line(name), kind, rule);
        }
        return name;
    }

    /** Checks labels or variables. */
    public static Map<String, String> pairs(String kind, Map<String, String> pairs) {
        long length = 0;
        for (var pair : pairs.entrySet()) {
            String key = pair.getKey();
            if (key.isEmpty() || key.contains("=") || (key + pair.getValue()).contains("\0")) {
                throw Errors.invalid(
                        "The %s '%s' is not valid: it needs a name without '=', and may hold no NUL.",
                        kind, SafeText.line(key));
            }
            length += key.length() + pair.getValue().length();
        }
        if (pairs.size() > MAX_PAIRS || length > MAX_PAIRS_LENGTH) {
            throw Errors.tooLarge("A sandbox takes up to %d %ss, %s in all. Put large values in a file."
                    .formatted(MAX_PAIRS, kind, Sizes.format(MAX_PAIRS_LENGTH)));
        }
        return pairs;
    }

    /** Every command gets these variables, so one that Linux refuses would leave a sandbox that runs nothing. */
    public static void variables(Map<String, String> variables) {
        pairs("variable", variables).forEach((name, value) -> {
            if ((name + "=" + value).getBytes(StandardCharsets.UTF_8).length >= MAX_VARIABLE) {
                throw Errors.tooLarge(
                        "The variable '%.100s' is more than a kernel takes: %s, with its name. Put the value in a file."
                                .formatted(SafeText.line(name), Sizes.format(MAX_VARIABLE)));
            }
        });
    }

    /** A guest path, which is relative to the folder unless it is absolute. */
    public static String resolve(String folder, String path) {
        return path.startsWith("/") ? path : folder.replaceFirst("/*$", "/") + path;
    }
}
