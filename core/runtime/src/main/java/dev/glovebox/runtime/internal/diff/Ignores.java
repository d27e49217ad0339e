package dev.glovebox.runtime.internal.diff;

import com.google.common.base.Splitter;
import dev.glovebox.api.FileInfo;
import dev.glovebox.api.support.CopyOrigin;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What git ignores below the working directory, in one state of a sandbox's files. Like {@code --copy}, it judges a
 * nested repository by that repository's rules, and honours a {@code .gitignore} that is in no repository.
 */
final class Ignores {
    /**
     * What applies to the entries of a folder.
     *
     * @param ignored the topmost ignored folder on the way here. No rule brings back what is below it.
     */
    private record Scope(
            FileTree folder,
            GitFiles.@Nullable Repository repository,
            @Nullable IgnoreFile rules,
            @Nullable String ignored) {}

    private final Workdir workdir;
    private final Effort effort;
    private final GitFiles files;
    private final Map<String, List<CopyOrigin.Rules>> hostRules;
    private final Set<String> hostTracked;
    /** From the working directory down to the folder of the last question. */
    private final Deque<Scope> open = new ArrayDeque<>();

    Ignores(FileTree root, Workdir workdir, Effort effort) throws IOException {
        this.workdir = workdir;
        this.effort = effort;
        files = new GitFiles(effort);
        hostRules = workdir.origin().rules().stream().collect(Collectors.groupingBy(rules -> inTop(rules.below())));
        hostTracked = workdir.origin().tracked().stream().map(this::inTop).collect(Collectors.toSet());
        var scope = enter(new Scope(root, null, null, null), root);
        for (String name : Splitter.on('/').omitEmptyStrings().split(workdir.path())) {
            scope = enter(scope, scope.folder.child(name));
        }
        open.push(scope);
    }

    private String inTop(String relative) {
        effort.heap.hold(96L + workdir.top().length() + relative.length());
        return relative.isEmpty() ? workdir.top() : workdir.top() + "/" + relative;
    }

    /**
     * The ignored folder that holds the path, the path itself if only it is ignored, or null. Ask in the order of a
     * walk, or a folder's rules are read again.
     */
    @Nullable
    String cause(String path, Inode inode) throws IOException {
        while (!path.startsWith(open.element().folder.path() + "/")) {
            open.pop();
        }
        for (int slash; (slash = path.indexOf('/', open.element().folder.path().length() + 1)) > 0; ) {
            FileTree parent = open.element().folder;
            open.push(enter(
                    open.element(), parent.child(path.substring(parent.path().length() + 1, slash))));
        }
        String cause = matched(open.element(), path, inode.type() == FileInfo.Type.DIRECTORY);
        return cause == null || isTracked(open.element(), path) ? null : cause;
    }

    private @Nullable String matched(Scope scope, String path, boolean isFolder) {
        if (scope.ignored != null || scope.rules == null) {
            return scope.ignored;
        }
        var wildcards = new Wildcards(true, scope.repository != null && scope.repository.foldsCase, effort);
        return scope.rules.ignores(path, isFolder, wildcards) ? path : null;
    }

    private boolean isTracked(Scope scope, String path) throws IOException {
        return hostTracked.contains(path) || (scope.repository != null && scope.repository.tracks(path));
    }

    private Scope enter(Scope outer, FileTree folder) throws IOException {
        String path = folder.path();
        if (path.length() < workdir.top().length()) {
            return new Scope(folder, null, null, null);
        }
        String ignored = matched(outer, path, true);
        boolean isRepository = GitFiles.isRepository(folder);
        // A working directory that git ignores has only its own rules, and so has a submodule.
        if (ignored != null && !path.equals(workdir.path()) && !(isRepository && isTracked(outer, path))) {
            return new Scope(folder, outer.repository, null, ignored);
        }
        boolean inherits = ignored == null && !isRepository;
        GitFiles.Repository repository = inherits ? outer.repository : null;
        IgnoreFile rules = inherits ? outer.rules : null;
        for (CopyOrigin.Rules each : hostRules.getOrDefault(path, List.of())) {
            rules = over(rules, path, each.prefix(), CopyOrigin.PATH, each.text());
        }
        if (isRepository) {
            repository = files.new Repository(folder);
            rules = over(rules, path, "", path + "/.git/info/exclude", repository.excludes);
        }
        FileTree own = folder.child(".gitignore");
        return new Scope(folder, repository, over(rules, path, "", own.path(), files.read(own)), null);
    }

    private @Nullable IgnoreFile over(
            @Nullable IgnoreFile weaker, String folder, String prefix, String source, String text) {
        List<IgnoreFile.Rule> rules = files.rules(source, text);
        return rules.isEmpty() ? weaker : new IgnoreFile(folder, prefix, rules, weaker);
    }
}
