package dev.glovebox.policy.request;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.Errors;
import dev.glovebox.policy.error.InputErrors;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A request's path, normalised, and its query. What is judged is {@link #toString}, so that is what must be sent. */
public final class RequestTarget {
    private static final int LONGEST = 16 * 1024;
    private static final int MOST_SEGMENTS = 256;
    private static final HexFormat HEX = HexFormat.of().withUpperCase();

    private final String path;
    private final @Nullable String query;
    private final List<String> exact;
    private final List<String> lenient;

    private RequestTarget(String path, @Nullable String query) {
        this.path = path;
        this.query = query;
        this.exact = PathDecoding.EXACT.segments(path);
        this.lenient = PathDecoding.LENIENT.segments(path);
    }

    /** Reads a target that starts with a slash. It refuses one in which a server could find hidden dot segments. */
    public static RequestTarget parse(String raw) {
        if (raw.length() > LONGEST) {
            throw invalid(raw, "it is longer than 16KiB");
        }
        if (!raw.startsWith("/") || raw.chars().anyMatch(c -> c <= ' ' || c > '~' || c == '#')) {
            throw invalid(raw, "it must start with a slash, and spaces, # and non-ASCII must be percent-encoded");
        }
        int mark = raw.indexOf('?');
        String path = withoutDotSegments(normaliseEscapes(mark < 0 ? raw : raw.substring(0, mark)));
        RequestTarget target = new RequestTarget(path, mark < 0 ? null : raw.substring(mark + 1));
        if (Math.max(target.exact.size(), target.lenient.size()) > MOST_SEGMENTS) {
            throw invalid(raw, "it has more than " + MOST_SEGMENTS + " segments");
        }
        if (target.lenient.stream().anyMatch(part -> part.equals(".") || part.equals("..") || part.contains("\0"))) {
            throw invalid(raw, "it hides a dot segment or a NUL, which servers read in different ways");
        }
        return target;
    }

    public String path() {
        return path;
    }

    /** The path as a message quotes it. */
    public String shownPath() {
        return InputErrors.shown(path);
    }

    /** What follows the question mark, as it came. */
    public @Nullable String query() {
        return query;
    }

    public List<String> segments(PathDecoding decoding) {
        return decoding == PathDecoding.EXACT ? exact : lenient;
    }

    /** The query's parameters, decoded, with their names in lower case. */
    Map<String, List<String>> parameters() {
        Map<String, List<String>> parameters = new HashMap<>();
        for (String pair : query == null
                ? new String[0]
                : query.replace('+', ' ').replace(';', '&').split("&", -1)) {
            String[] parts = pair.split("=", 2);
            if (!pair.isEmpty()) {
                parameters
                        .computeIfAbsent(PathDecoding.decode(parts[0]).toLowerCase(Locale.ROOT), _ -> new ArrayList<>())
                        .add(parts.length == 2 ? PathDecoding.decode(parts[1]) : "");
            }
        }
        return parameters;
    }

    /** Decodes the escapes of unreserved characters, and writes the others in upper case. */
    public static String normaliseEscapes(String path) {
        StringBuilder result = new StringBuilder(path.length());
        for (int i = 0; i < path.length(); i++) {
            char c = path.charAt(i);
            if (c == '\\' || (c == '%' && !PathDecoding.isEscape(path, i))) {
                throw invalid(path, "it holds a backslash, or a % without two hex digits");
            }
            if (c == '%') {
                result.append(escape(HexFormat.fromHexDigits(path, i + 1, i + 3)));
                i += 2;
            } else {
                result.append(c);
            }
        }
        return result.toString();
    }

    /** One byte as it stands in a normalised path, where it has no special meaning. */
    public static String escape(int octet) {
        boolean unreserved = octet < 0x80 && (Character.isLetterOrDigit(octet) || "-._~".indexOf(octet) >= 0);
        return unreserved ? Character.toString(octet) : "%" + HEX.toHexDigits((byte) octet);
    }

    private static String withoutDotSegments(String path) {
        List<String> kept = new ArrayList<>();
        for (String segment : path.substring(1).split("/", -1)) {
            if (segment.equals("..") && !kept.isEmpty()) {
                kept.removeLast();
            } else if (!segment.equals("..") && !segment.equals(".")) {
                kept.add(segment);
            }
        }
        if (path.endsWith("/.") || path.endsWith("/..")) {
            kept.add("");
        }
        return "/" + String.join("/", kept);
    }

    private static GloveboxException invalid(String raw, String why) {
        return Errors.invalid("The path '%s' is refused: %s.", InputErrors.shown(raw), why);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof RequestTarget target && toString().equals(target.toString());
    }

    @Override
    public int hashCode() {
        return toString().hashCode();
    }

    @Override
    public String toString() {
        return query == null ? path : path + "?" + query;
    }
}
