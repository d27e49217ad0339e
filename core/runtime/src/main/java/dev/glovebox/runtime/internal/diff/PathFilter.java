package dev.glovebox.runtime.internal.diff;

import com.google.common.base.CharMatcher;
import com.google.common.io.Files;
import dev.glovebox.api.support.Errors;
import java.util.ArrayList;
import java.util.List;

/** The paths that a caller asks for. As in git's pathspecs, {@code *} also matches a slash, and {@code :!} excludes. */
final class PathFilter {
    private static final CharMatcher WILDCARD = CharMatcher.anyOf("*?[");

    /** Wildcards count only from {@code start} on, since the working directory's own name may have some. */
    private record Choice(String path, int start, boolean isPattern) {}

    private final List<Choice> included = new ArrayList<>();
    private final List<Choice> excluded = new ArrayList<>();
    private final Wildcards wildcards;

    /**
     * Reads the filters.
     *
     * @param named the working directory as the sandbox names it
     * @param workdir the same without links
     */
    PathFilter(List<String> filters, String named, String workdir, Effort effort) {
        wildcards = new Wildcards(false, false, effort);
        for (String filter : filters) {
            boolean excludes = filter.startsWith(":!");
            String given = GuestPaths.raw(excludes ? filter.substring(2) : filter);
            if (given.isEmpty()) {
                throw Errors.invalid("A diff's path is empty. Give '.' for the working directory.");
            } else if (given.length() > LayerTree.LONGEST_PATH) {
                throw Errors.tooLarge(
                        "A diff's path may have %d bytes. Give a shorter one.".formatted(LayerTree.LONGEST_PATH));
            }
            effort.heap.hold(80L + workdir.length() + given.length());
            String alias = CharMatcher.is('/').trimTrailingFrom(named);
            String absolute = !given.startsWith("/")
                    ? workdir + "/" + given
                    : (given + "/").startsWith(alias + "/") ? workdir + given.substring(alias.length()) : given;
            String path = CharMatcher.is('/').trimTrailingFrom(Files.simplifyPath(absolute));
            int start = path.startsWith(workdir + "/") ? workdir.length() : 0;
            (excludes ? excluded : included).add(new Choice(path, start, WILDCARD.indexIn(path, start) >= 0));
        }
    }

    boolean takes(String path) {
        return (included.isEmpty() || matches(included, path)) && !matches(excluded, path);
    }

    private boolean matches(List<Choice> choices, String path) {
        for (Choice choice : choices) {
            int length = choice.path.length();
            wildcards.effort().spend(1 + Math.min(length, path.length()));
            if (path.startsWith(choice.path) && (path.length() == length || path.charAt(length) == '/')) {
                return true;
            }
            if (choice.isPattern && path.regionMatches(0, choice.path, 0, choice.start + 1)) {
                String pattern = choice.path.substring(choice.start);
                String rest = path.substring(choice.start);
                if (wildcards.matches(pattern, rest) || wildcards.matches(pattern + "/*", rest)) {
                    return true;
                }
            }
        }
        return false;
    }
}
