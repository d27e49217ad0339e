package dev.glovebox.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Which changes a diff covers.
 *
 * @param since the earlier snapshot, {@code @baseline} or {@code @image}, or null for the sandbox's creation. For the
 *     operator, that is never a baseline that an agent has chosen.
 * @param until the later snapshot or {@code @baseline}, or null for the present
 * @param paths files, folders or patterns, absolute or from the working directory. One that starts with {@code :!} is
 *     left out. With none, the diff covers every path.
 * @param ignored whether a patch holds the files that git ignores. A listing always has them.
 */
public record DiffSpec(@Nullable String since, @Nullable String until, List<String> paths, boolean ignored) {
    public DiffSpec {
        paths = List.copyOf(paths);
    }

    public static DiffSpec between(@Nullable String since, @Nullable String until) {
        return new DiffSpec(since, until, List.of(), false);
    }

    public DiffSpec withPaths(String... only) {
        return new DiffSpec(since, until, List.of(only), ignored);
    }

    public DiffSpec withIgnored() {
        return new DiffSpec(since, until, paths, true);
    }
}
