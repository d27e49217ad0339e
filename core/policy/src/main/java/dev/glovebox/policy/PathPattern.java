package dev.glovebox.policy;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.policy.error.InputErrors;
import dev.glovebox.policy.request.PathDecoding;
import dev.glovebox.policy.request.RequestTarget;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** Paths in which {@code *} is one segment, or part of one, and {@code **} any number of segments. */
public record PathPattern(String text, List<String> exact, List<String> lenient) {
    /** Stands for a wildcard in segments. No escape decodes to it, so {@code %2A} stays a plain asterisk. */
    private static final char STAR = '\uFFFF';

    private static final String ANY = "" + STAR + STAR;
    private static final int LONGEST = 1024;

    static final PathPattern EVERYTHING = parse("/**");

    public static PathPattern parse(String typed) {
        if (!typed.startsWith("/") || typed.contains("?") || typed.contains("#") || typed.length() > LONGEST) {
            throw invalid(typed, "It starts with a slash, has no query, and is at most 1024 characters long.");
        }
        if (typed.chars().anyMatch(c -> c <= ' ' || Character.isSpaceChar(c)) || typed.contains(",/")) {
            throw invalid(typed, "Write several as a list, [/a, /b], and a space in a path as %20.");
        }
        StringBuilder ascii = new StringBuilder();
        for (byte octet : typed.getBytes(StandardCharsets.UTF_8)) {
            ascii.append(octet > ' ' && octet <= '~' ? Character.toString(octet) : RequestTarget.escape(octet & 0xff));
        }
        String text = RequestTarget.normaliseEscapes(ascii.toString());
        String marked = text.replace('*', STAR);
        List<String> exact = PathDecoding.EXACT.segments(marked);
        for (String segment : exact) {
            if (segment.equals(".") || segment.equals("..") || (segment.contains(ANY) && !segment.equals(ANY))) {
                throw invalid(typed, "It has no dot segments, and ** stands alone between slashes.");
            }
        }
        return new PathPattern(text, exact, PathDecoding.LENIENT.segments(marked));
    }

    boolean matches(RequestTarget target, PathDecoding decoding) {
        return matches(target.segments(decoding), decoding);
    }

    public boolean matches(List<String> subject, PathDecoding decoding) {
        List<String> pattern = segments(decoding);
        return Glob.matches(
                pattern.size(),
                subject.size(),
                p -> pattern.get(p).equals(ANY),
                (p, s) -> matchesSegment(pattern.get(p), subject.get(s)));
    }

    /** Whether this matches every path that the other does. */
    public boolean covers(PathPattern other, PathDecoding decoding) {
        return matches(other.segments(decoding), decoding);
    }

    private List<String> segments(PathDecoding decoding) {
        return decoding == PathDecoding.EXACT ? exact : lenient;
    }

    private static boolean matchesSegment(String pattern, String segment) {
        return segment.isEmpty() ? pattern.isEmpty() : !segment.equals(ANY) && Glob.matches(pattern, STAR, segment);
    }

    private static GloveboxException invalid(String typed, String advice) {
        return InputErrors.invalid(typed, "is not a path pattern such as /v1/**. " + advice);
    }

    @Override
    public String toString() {
        return text;
    }
}
