package dev.glovebox.cli.git;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.archive.HostGit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Decides how each file of one checkout reaches the guest. Those that equal the index are checked out there, which is
 * quicker than sending them, and the others are sent as they are. Paths have one char for each byte.
 */
final class WorkingFiles {
    private static final Pattern LIKELY_WANTED =
            Pattern.compile("(?i)(.*/)?(\\.env(\\.[^/]*|rc)?|[^/]*\\.env|[^/]*\\.local(\\.[^/]*)?|\\.dev\\.vars)");

    /** What is sent as it is, by its path from the checkout's root. */
    final Map<String, Path> sent = new LinkedHashMap<>();
    /** Ignored files that a project often needs. */
    final List<String> wanted = new ArrayList<>();
    /** Repositories in the checkout that are no submodules. */
    final List<String> nested = new ArrayList<>();
    /** The files that go in as git stores them, with their filters. */
    final Map<String, String> filtered = new LinkedHashMap<>();

    private final Checkout checkout;
    private final GuestRepository repository;
    private final NavigableSet<String> tracked = new TreeSet<>();
    private final Set<String> submodules = new HashSet<>();
    private final NavigableSet<String> changed = new TreeSet<>();
    /** Files of which the user has told git not to look at them. */
    private final Set<String> unwatched = new HashSet<>();

    private final Set<String> outsideSparseCheckout = new HashSet<>();
    private final Set<String> included = new TreeSet<>();

    /** The paths to include lie below the checkout's root. */
    WorkingFiles(Checkout checkout, GuestRepository repository, List<Path> include) throws IOException {
        this.checkout = checkout;
        this.repository = repository;
        readIndex();
        for (String path : checkout.git.list("ls-files", "-z", "--others", "--exclude-standard")) {
            (path.endsWith("/") ? nested : changed).add(path);
        }
        List<String> all = Stream.concat(tracked.stream(), changed.stream()).toList();
        if (all.stream().anyMatch(path -> path.endsWith(".gitattributes"))
                || Files.exists(repository.folder.resolve("info/attributes"))) {
            filtered.putAll(checkout.filters(all));
        }
        for (Path path : include) {
            include(path, true);
        }
        changed.removeIf(path -> isIncluded(path) || filtered.containsKey(path));
        filtered.keySet().removeIf(this::isIncluded);
        nested.removeIf(this::isIncluded);
        for (String path :
                checkout.git.list("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")) {
            if (!isIncluded(path) && LIKELY_WANTED.matcher(path).matches()) {
                wanted.add(path);
            }
        }
        recordUsersChanges();
        recordIncluded();
        List<String> unchanged = tracked.stream()
                .filter(path -> !changed.contains(path) && !isIncluded(path) && !outsideSparseCheckout.contains(path))
                .toList();
        repository.append("glovebox/checkout", new String(HostGit.joined(unchanged, '\0'), ISO_8859_1));
    }

    int count() {
        return tracked.size();
    }

    boolean hasSubmodules() {
        return !submodules.isEmpty();
    }

    private void readIndex() throws IOException {
        boolean sparse = checkout.settings.isOn("core.sparsecheckout");
        for (String entry : repository.git.list("ls-files", "-z", "-v", "--stage", "--cached", "--modified")) {
            String path = entry.substring(entry.indexOf('\t') + 1);
            char tag = entry.charAt(0);
            tracked.add(path);
            if (entry.startsWith("160000", 2)) {
                submodules.add(path);
            }
            if (sparse && (tag == 'S' || tag == 's')) {
                outsideSparseCheckout.add(path);
            } else if (tag == 'S' || Character.isLowerCase(tag)) {
                unwatched.add(path);
            } else if (tag != 'H') {
                changed.add(path);
            }
        }
    }

    /** Of a folder, only what would not go in anyway counts as included, so that work on the rest comes home. */
    private void include(Path file, boolean named) throws IOException {
        String path = HostGit.raw(checkout.root().relativize(file).toString());

        if (submodules.contains(path) || file.endsWith(".git")) {
            return;
        }
        boolean goesIn = tracked.contains(path) || (!named && changed.contains(path));
        if ((path.isEmpty() || hasBelow(tracked, path) || hasBelow(changed, path))
                && Files.isDirectory(file, NOFOLLOW_LINKS)) {
            try (Stream<Path> children = Files.list(file)) {
                for (Path child : children.toList()) {
                    include(child, false);
                }
            }
        } else if (!goesIn || filtered.containsKey(path) || unwatched.contains(path)) {
            if (path.contains("\n")) {
                throw Errors.invalid("--include: rename %s, which has a line break.", Names.of(HostGit.text(path)));
            }
            included.add(path);
            sent.put(HostGit.text(path), file);
        }
    }

    private static boolean hasBelow(NavigableSet<String> paths, String folder) {
        String next = paths.ceiling(folder + "/");
        return next != null && next.startsWith(folder + "/");
    }

    private boolean isIncluded(String path) {
        for (int end = path.length(); end > 0 && !included.isEmpty(); end = path.lastIndexOf('/', end - 1)) {
            if (included.contains(path.substring(0, end))) {
                return true;
            }
        }
        return false;
    }

    /** Tells the guest how the files differ from HEAD, so that it does not take that for the agent's work. */
    private void recordUsersChanges() throws IOException {
        List<String> present = new ArrayList<>();
        List<String> gone = new ArrayList<>();
        for (String path : changed) {
            String name = HostGit.text(path);
            if (!HostGit.raw(name).equals(path)) {
                throw Errors.invalid("%s has a name that is not UTF-8. Commit, rename or ignore it.", Names.of(name));
            }
            Path file = checkout.root().resolve(name);
            boolean isFile = Files.isRegularFile(file, NOFOLLOW_LINKS) || Files.isSymbolicLink(file);
            boolean there = checkout.holds(file) && (isFile || (submodules.contains(path) && Files.exists(file)));
            (there ? present : gone).add(path);
            if (there && isFile) {
                sent.put(name, file);
            }
        }
        Path index = repository.folder.resolve("index");
        Path draft = Files.copy(index, index.resolveSibling("draft"), StandardCopyOption.COPY_ATTRIBUTES);
        HostGit git = repository.git.withVariable("GIT_INDEX_FILE", draft.toString());
        update(git, gone, "--force-remove");
        update(git, present, "--add", "--replace", "--info-only");
        // Git quotes the paths, as it will in the guest. A submodule may have no commit yet.
        String changes = repository.tips.isEmpty()
                ? ""
                : git.run("diff-index", "--cached", "--no-renames", "--ignore-submodules=none", "HEAD", "--");
        repository.append("glovebox/users-changes", changes);
        Files.delete(draft);
    }

    private void recordIncluded() throws IOException {
        update(repository.git, unwatched, "--no-skip-worktree");
        update(repository.git, unwatched, "--no-assume-unchanged");
        update(repository.git, included.stream().filter(tracked::contains).toList(), "--assume-unchanged");
        for (String path : included) {
            repository.append("glovebox/included", path + "\n");
            repository.append("info/exclude", "\n/" + path.replaceAll("[\\\\*?\\[ ]", "\\\\$0") + "\n");
        }
    }

    private static void update(HostGit git, Collection<String> paths, String... options) throws IOException {
        if (!paths.isEmpty()) {
            List<String> command = new ArrayList<>(List.of("update-index", "-z"));
            command.addAll(List.of(options));
            command.add("--stdin");
            git.list(paths, command.toArray(String[]::new));
        }
    }
}
