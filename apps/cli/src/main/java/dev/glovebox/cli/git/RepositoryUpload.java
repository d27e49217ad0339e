package dev.glovebox.cli.git;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import com.google.common.base.Throwables;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.archive.HostGit;
import dev.glovebox.cli.archive.TarPacker;
import dev.glovebox.client.Sandbox;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** A checkout and its submodules, made ready to go into a new sandbox. */
public final class RepositoryUpload implements Closeable {
    /** Where the repository lies in a sandbox. */
    public static final String WORKSPACE = "/workspace";

    /** From this many files on, the guest spares the first {@code git status} the reading of them all. */
    private static final int MANY_FILES = 1000;

    private final Scratch scratch;
    private final Map<String, Path> entries = new LinkedHashMap<>();
    private final List<String> arguments = new ArrayList<>(List.of("unpack"));
    private final List<String> notes = new ArrayList<>();
    private final List<String> wanted = new ArrayList<>();

    /** For a repository that names no author. */
    private final Map<String, String> identity =
            new HashMap<>(Map.of("user.name", "Glovebox agent", "user.email", "agent@glovebox.invalid"));

    private RepositoryUpload(Scratch scratch) {
        this.scratch = scratch;
    }

    /**
     * Reads the checkout, and changes nothing in it.
     *
     * @param include files or folders to send although git ignores them
     */
    public static RepositoryUpload prepare(Checkout checkout, List<Path> include) throws IOException {
        checkout.requireIdle();
        List<Path> paths = new ArrayList<>();
        for (Path path : include) {
            paths.add(resolve(checkout, path));
        }
        var upload = new RepositoryUpload(Scratch.create());
        try {
            upload.addAll(checkout, paths);
            return upload;
        } catch (IOException | RuntimeException e) {
            upload.close();
            throw e;
        }
    }

    /** Puts the repository in {@code /workspace}, and gives notes for the user. */
    public List<String> send(Sandbox sandbox) throws IOException {
        return send(Workspace.of(sandbox));
    }

    List<String> send(Workspace workspace) throws IOException {
        // An included folder may be a repository, with its logins.
        workspace.extract(out -> TarPacker.packEach(entries, path -> path.endsWith(".git"), out));
        workspace.ask(arguments);
        return List.copyOf(notes);
    }

    @Override
    public void close() {
        scratch.close();
    }

    private static Path resolve(Checkout checkout, Path named) throws IOException {
        Path path = named.toAbsolutePath();
        if (!Files.exists(path, NOFOLLOW_LINKS)) {
            throw Errors.invalid("--include: there is no %s.", Names.of(named.toString()));
        }
        path = Files.isSymbolicLink(path)
                ? Objects.requireNonNull(path.getParent()).toRealPath().resolve(path.getFileName())
                : path.toRealPath();
        if (!path.startsWith(checkout.root()) || ("/" + checkout.root().relativize(path) + "/").contains("/.git/")) {
            throw Errors.invalid(
                    "--include: %s is not a working file of this repository. Copy it in with `glovebox cp`.",
                    Names.of(named.toString()));
        }
        return path;
    }

    private void addAll(Checkout top, List<Path> include) throws IOException {
        identity.replaceAll(
                (key, placeholder) -> top.settings.get(key).isEmpty() ? placeholder : top.settings.get(key));
        // Most repositories have no submodule, and the look for them is then saved.
        Map<String, Checkout> submodules = include.isEmpty() ? null : top.submodules();
        Collection<Checkout> inner = submodules == null ? List.of() : submodules.values();
        if (add("", top, ownIncludes(top, inner, include)).hasSubmodules()) {
            for (var each : (submodules == null ? top.submodules() : submodules).entrySet()) {
                add(each.getKey() + "/", each.getValue(), ownIncludes(each.getValue(), inner, include));
            }
        }
        if (!top.prefix().isEmpty()) {
            // The agent starts there, even if git has nothing in it.
            Path empty = Files.createDirectory(scratch.folder().resolve("empty"));
            entries.putIfAbsent(top.prefix().substring(0, top.prefix().length() - 1), empty);
        }
        if (top.settings.get("user.name").isEmpty()
                || top.settings.get("user.email").isEmpty()) {
            notes.add("git has no name or e-mail for you here, so the agent's commits get a placeholder. "
                    + "Set user.name and user.email with `git config --global`.");
        }
        if (top.settings.isPartialClone()) {
            notes.add("This is a partial clone, so the sandbox has only those old versions of files that you have.");
        }
        if (!wanted.isEmpty()) {
            notes.add("Ignored files stay out, among them %s. To bring one, add: --include %s"
                    .formatted(Names.of(wanted), Names.of(fromStart(top, wanted.getFirst()))));
        }
        include.stream()
                .filter(Files::isSymbolicLink)
                .forEach(link -> notes.add("%s goes in as a link, without its target. Copy that with `glovebox cp`."
                        .formatted(Names.of(top.root().relativize(link).toString()))));
    }

    private static String fromStart(Checkout top, String path) {
        return Path.of(top.prefix()).relativize(Path.of(path)).toString();
    }

    /** A path belongs to the innermost repository around it, and a folder also stands for the repositories in it. */
    private static List<Path> ownIncludes(Checkout checkout, Collection<Checkout> submodules, List<Path> include) {
        Path root = checkout.root();
        return include.stream()
                .map(path -> root.startsWith(path) ? root : path)
                .filter(path -> path.startsWith(root))
                .filter(path -> submodules.stream()
                        .map(Checkout::root)
                        .noneMatch(other -> !root.startsWith(other) && path.startsWith(other)))
                .toList();
    }

    private WorkingFiles add(String prefix, Checkout checkout, List<Path> include) throws IOException {
        var repository = new GuestRepository(checkout, scratch.folder().resolve("git" + arguments.size()));
        WorkingFiles files;
        try (ExecutorService beside = Executors.newSingleThreadExecutor()) {
            Future<?> packing = beside.submit(() -> {
                repository.addObjects();
                return null;
            });
            files = new WorkingFiles(checkout, repository, include);
            packing.get();
        } catch (ExecutionException | InterruptedException e) {
            Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
            Throwables.throwIfUnchecked(cause);
            throw new IOException(cause.getMessage(), cause);
        }
        for (Map.Entry<String, String> part : identity.entrySet()) {
            if (checkout.settings.get(part.getKey()).isEmpty()) {
                repository.append("config", GitSettings.line(part.getKey(), part.getValue()));
            }
        }
        repository.append(
                "glovebox/sent", String.join("\n", repository.tips) + (repository.tips.isEmpty() ? "" : "\n"));
        repository.append("glovebox/branch", repository.branch + "\n");
        entries.put(prefix + ".glovebox-git", repository.folder);
        files.sent.forEach((path, file) -> entries.put(prefix + path, file));
        arguments.addAll(List.of("./" + prefix, files.count() >= MANY_FILES ? "many" : "few"));
        wanted.addAll(shown(prefix, files.wanted));
        if (!files.nested.isEmpty()) {
            notes.add("Repositories that are no submodules stay out: %s. To bring one's files, add --include PATH."
                    .formatted(Names.of(shown(prefix, files.nested))));
        }
        if (!files.filtered.isEmpty()) {
            notes.add(("The sandbox lacks the git filter %s, so it gets these files as git stores them, and without"
                            + " unstaged changes: %s. To bring one's content, add --include PATH.")
                    .formatted(
                            Names.of(new TreeSet<>(files.filtered.values())),
                            Names.of(shown(prefix, files.filtered.keySet()))));
        }
        return files;
    }

    private static List<String> shown(String prefix, Collection<String> paths) {
        return paths.stream().map(path -> prefix + HostGit.text(path)).toList();
    }
}
