package dev.glovebox.runtime.internal.diff;

import com.google.common.base.Splitter;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The rules of one file in the format of {@code .gitignore}, on top of those that it overrides.
 *
 * @param folder the guest's folder below which they apply
 * @param prefix the path from the file to that folder, if the file lies above it on the host
 */
record IgnoreFile(
        String folder,
        String prefix,
        List<Rule> rules,
        @Nullable IgnoreFile weaker) {
    private static final String BYTE_ORDER_MARK = "\357\273\277";

    record Rule(String pattern, boolean negated, boolean onlyFolders, boolean anchored) {}

    /** Reads no more than {@code most} rules. */
    static List<Rule> parse(String raw, int most) {
        return Splitter.on('\n')
                .splitToStream(raw.startsWith(BYTE_ORDER_MARK) ? raw.substring(BYTE_ORDER_MARK.length()) : raw)
                .map(IgnoreFile::rule)
                .filter(Objects::nonNull)
                .limit(most)
                .toList();
    }

    private static @Nullable Rule rule(String line) {
        int length = line.indexOf(0) >= 0 ? line.indexOf(0) : line.length() - (line.endsWith("\r") ? 1 : 0);
        int end = 0;
        for (int at = 0; at < length; at++) {
            if (line.charAt(at) != ' ') {
                at += line.charAt(at) == '\\' ? 1 : 0;
                end = Math.min(at + 1, length);
            }
        }
        boolean negated = line.startsWith("!");
        boolean onlyFolders = line.startsWith("/", end - 1);
        String pattern = line.substring(negated ? 1 : 0, onlyFolders ? end - 1 : end);
        boolean anchored = pattern.contains("/");
        pattern = pattern.startsWith("/") ? pattern.substring(1) : pattern;
        return pattern.isEmpty() || line.startsWith("#") ? null : new Rule(pattern, negated, onlyFolders, anchored);
    }

    /** The last rule that matches decides, in the strongest file that has one. The path's folders are not looked at. */
    boolean ignores(String path, boolean isFolder, Wildcards wildcards) {
        String name = path.substring(path.lastIndexOf('/') + 1);
        for (IgnoreFile file = this; file != null; file = file.weaker) {
            String relative = file.prefix + path.substring(file.folder.length() + 1);
            wildcards.effort().spend(relative.length() + file.rules.size());
            for (Rule rule : file.rules.reversed()) {
                if ((isFolder || !rule.onlyFolders)
                        && wildcards.matches(rule.pattern, rule.anchored ? relative : name)) {
                    return !rule.negated;
                }
            }
        }
        return false;
    }
}
