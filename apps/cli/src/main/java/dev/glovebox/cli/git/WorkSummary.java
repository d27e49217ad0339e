package dev.glovebox.cli.git;

import dev.glovebox.cli.archive.HostGit;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What a checked commit adds to the user's own branches. It is worked out here, since a guest could hide a change. */
final class WorkSummary {
    /** As {@code repository.sh} writes it. */
    private static final String UNCOMMITTED = "[glovebox] Uncommitted work";

    private static final int MOST_LOGGED = 10;
    private static final int MOST_LINKS = 100;
    private static final int LONGEST_LFS_POINTER = 1024;
    /** Files that git, a shell, an editor or an agent obeys without being asked to run them. */
    private static final Pattern RUNS_UNASKED = Pattern.compile("(?is)(.*/)?("
            + "\\.(husky|githooks|devcontainer|idea)/.*|\\.vscode/(tasks|settings|launch)\\.json"
            + "|\\.(claude|gemini)/(settings[^/]*|hooks/.*)|\\.codex/config\\.toml|\\.mcp\\.json|opencode\\.jsonc?"
            + "|\\.envrc|\\.?mise\\.toml|\\.gitmodules|\\.lfsconfig|\\.pre-commit-config\\.yaml|\\.?lefthook[^/]*)");

    final List<String> commits = new ArrayList<>();
    final @Nullable String base;
    private final Checkout checkout;
    private final String tip;
    /** The mode and the object of each changed path, whose name has one char for each byte. */
    private final Map<String, List<String>> changes = new LinkedHashMap<>();

    WorkSummary(Checkout checkout, String tip) throws IOException {
        this.checkout = checkout;
        this.tip = tip;
        List<String> bases = new ArrayList<>(List.of("merge-base", tip));
        for (String line : checkout.git.list(unmerged("--boundary"))) {
            (line.startsWith("-") ? bases : commits).add(line.replace("-", ""));
        }
        base = bases.size() == 2
                ? null
                : checkout.git
                        .ask(bases.stream().limit(100).toArray(String[]::new))
                        .orElse(null);
        if (!commits.isEmpty()) {
            String from = base != null
                    ? base
                    : checkout.git
                            .list(List.of(), "hash-object", "-t", "tree", "--stdin")
                            .getFirst();
            List<String> raw = checkout.git.list("diff-tree", "-z", "-r", "--ignore-submodules=none", from, tip);
            for (int i = 0; i < raw.size(); i += 2) {
                String[] fields = raw.get(i).split(" ", -1);
                changes.put(raw.get(i + 1), List.of(fields[1], fields[3]));
            }
        }
    }

    static boolean isUncommitted(Checkout checkout, String commit) throws IOException {
        return checkout.git
                .run("rev-list", "-1", "--format=%<(80,trunc)%s", commit, "--")
                .contains("\n" + UNCOMMITTED);
    }

    List<String> files() {
        return changes.keySet().stream().map(HostGit::text).toList();
    }

    List<String> log() throws IOException {
        return checkout
                .git
                .list(unmerged("-" + MOST_LOGGED, "--encoding=UTF-8", "--format=%h %<(100,trunc)%s"))
                .stream()
                .filter(line -> !line.startsWith("commit "))
                .map(line -> Names.of(HostGit.text(line).strip()))
                .toList();
    }

    /** What the user should know before checking the branch out. */
    List<String> warnings(String branch) throws IOException {
        String hooks = HostGit.text(checkout.settings.get("core.hookspath"));
        Path hookFolder =
                checkout.root().resolve(hooks.isEmpty() ? ".git" : hooks).normalize();
        String hookPrefix = checkout.root().relativize(hookFolder) + "/";
        List<String> running = files().stream()
                .filter(path -> path.startsWith(hookPrefix)
                        || RUNS_UNASKED.matcher(path).matches())
                .toList();
        List<String> warnings = new ArrayList<>();
        warn(warnings, branch, "changes files that can run on this machine once it is checked out or opened", running);
        warn(warnings, branch, "has links that lead out of the working tree", linksOut());
        warn(
                warnings,
                branch,
                "has files that did not pass through their git filter, such as LFS. `git add --renormalize` mends them",
                unfiltered());
        return warnings;
    }

    private static void warn(List<String> warnings, String branch, String what, List<String> paths) {
        if (!paths.isEmpty()) {
            warnings.add(branch + " " + what + ": " + Names.of(paths) + ".");
        }
    }

    /** A link that is one of very many, or is too long, is named without a look. */
    private List<String> linksOut() throws IOException {
        List<String> links = withMode("120000");
        List<Long> sizes = sizes(links);
        List<String> out = new ArrayList<>();
        for (int i = 0; i < links.size(); i++) {
            String target = i < MOST_LINKS && sizes.get(i) < 4096
                    ? checkout.git.run("cat-file", "blob", object(links.get(i)))
                    : "/";
            // Only leading steps up are sure to be taken from the link's own folder.
            String down = target.replaceFirst("^(\\.\\./)*+", "");
            long depth = links.get(i).chars().filter(c -> c == '/').count();
            if ((target.length() - down.length()) / 3 > depth || down.matches("(?is)/.*|(.*/)?\\.(\\.|git)(/.*)?")) {
                out.add(HostGit.text(links.get(i)));
            }
        }
        return out;
    }

    private List<String> unfiltered() throws IOException {
        Map<String, String> filters = checkout.filters(withMode("100"));
        List<String> paths = List.copyOf(filters.keySet());
        List<Long> sizes = sizes(paths);
        List<String> unfiltered = new ArrayList<>();
        for (int i = 0; i < paths.size(); i++) {
            boolean pointer = "lfs".equals(filters.get(paths.get(i)))
                    && sizes.get(i) <= LONGEST_LFS_POINTER
                    && i < MOST_LINKS
                    && checkout.git
                            .run("cat-file", "blob", object(paths.get(i)))
                            .startsWith("version https://git-lfs");
            if (!pointer) {
                unfiltered.add(HostGit.text(paths.get(i)));
            }
        }
        return unfiltered;
    }

    private List<String> withMode(String start) {
        return changes.entrySet().stream()
                .filter(change -> change.getValue().getFirst().startsWith(start))
                .map(Map.Entry::getKey)
                .toList();
    }

    private String object(String path) {
        return Objects.requireNonNull(changes.get(path)).getLast();
    }

    private List<Long> sizes(List<String> paths) throws IOException {
        return paths.isEmpty()
                ? List.of()
                : checkout
                        .git
                        .list(paths.stream().map(this::object).toList(), "cat-file", "--batch-check=%(objectsize)")
                        .stream()
                        .map(size -> size.endsWith("missing") ? Long.MAX_VALUE : Long.parseLong(size))
                        .toList();
    }

    /** The command that lists the tip's commits which are on none of the user's own refs. */
    private String[] unmerged(String... options) throws IOException {
        List<String> command = new ArrayList<>(List.of("rev-list"));
        command.addAll(List.of(options));
        command.addAll(List.of(tip, "--not", "--exclude=" + WorkBranches.PREFIX + "*", "--branches", "--tags"));
        command.addAll(List.of("--exclude=*/" + WorkBranches.PREFIX + "*", "--remotes"));
        if (checkout.git.ask("symbolic-ref", "--quiet", "HEAD").isEmpty()) {
            command.add("HEAD");
        }
        command.add("--");
        return command.toArray(String[]::new);
    }
}
