package dev.glovebox.cli.git;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.archive.GitIgnores;
import dev.glovebox.cli.archive.HostGit;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * The {@code .git} folder that a guest gets for a checkout. It is built from nothing, so it has only what is named here.
 * It configures no filter, which makes it the safe place from which to read the checkout's files.
 */
final class GuestRepository {
    final Path folder;
    /** Git with this folder, the checkout's files and the objects of both. */
    final HostGit git;
    /** The objects that HEAD and the refs name. */
    final Set<String> tips = new LinkedHashSet<>();
    /** The ref that HEAD names, or empty if it is detached. */
    final String branch;

    private final Checkout checkout;

    /** Makes all but the objects. */
    GuestRepository(Checkout checkout, Path folder) throws IOException {
        this.checkout = checkout;
        this.folder = folder;
        HostGit bare = HostGit.in(checkout.root())
                .with("--git-dir=" + folder, "--work-tree=" + checkout.root())
                .withObjectsOf(checkout.objects())
                .withVariable("GIT_CONFIG_GLOBAL", "/dev/null")
                .withVariable("GIT_CONFIG_NOSYSTEM", "1")
                .withVariable("GIT_CONFIG_COUNT", "0")
                .withVariable("GIT_CONFIG_PARAMETERS", "");
        for (String key : List.of("core.symlinks", "core.ignorecase", "core.precomposeunicode", "core.trustctime")) {
            String value = checkout.settings.get(key);
            bare = value.isEmpty() ? bare : bare.with("-c", key + "=" + value);
        }
        git = bare;
        branch = checkout.git.ask("symbolic-ref", "--quiet", "HEAD").orElse("");
        for (String empty : List.of("objects/pack", "refs/heads", "refs/tags", "hooks")) {
            Files.createDirectories(folder.resolve(empty));
        }
        addSettings();
        addRefs();
        addIndex();
    }

    /** Adds to a file. */
    void append(String name, String raw) throws IOException {
        Path file = folder.resolve(name);
        Files.createDirectories(Objects.requireNonNull(file.getParent()));
        Files.writeString(file, raw, ISO_8859_1, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }

    /** Packs what the refs and the index reach, which leaves out stashes, other worktrees and discarded commits. */
    void addObjects() throws IOException {
        // What is packed already is reused as it is. Squeezing the rest would take longer than sending it.
        HostGit quick = git.with("-c", "core.fsync=none", "-c", "pack.window=0", "-c", "pack.compression=0");
        String pack = folder.resolve("objects/pack/pack").toString();
        try {
            if (checkout.settings.isPartialClone()) {
                // Only rev-list steps over a missing tree.
                Path list = folder.resolve("present");
                git.save(tips, list, "rev-list", "--objects", "--indexed-objects", "--missing=allow-any", "--stdin");
                String name = quick.pipe(in -> Files.copy(list, in), "pack-objects", "-q", "--delta-base-offset", pack);
                append("objects/pack/pack-" + name.strip() + ".promisor", "");
                Files.delete(list);
            } else {
                quick.list(tips, "pack-objects", "-q", "--delta-base-offset", "--revs", "--indexed-objects", pack);
            }
        } catch (HostGit.Failed e) {
            throw Errors.invalid(
                    "The history of %s cannot be read: %s. See what is damaged with: git fsck",
                    SafeText.line(checkout.root().toString()), e.getMessage());
        }
    }

    private void addSettings() throws IOException {
        boolean usual = checkout.objectFormat.equals("sha1");
        append(
                "config",
                GitSettings.line("core.repositoryformatversion", usual ? "0" : "1")
                        + (usual ? "" : GitSettings.line("extensions.objectformat", checkout.objectFormat))
                        + checkout.settings.forGuest());
        append("info/exclude", GitIgnores.globalExcludes(checkout.root()) + "\n");
        copy(checkout.commonFolder, "info/exclude");
        copy(checkout.commonFolder, "info/attributes");
        copy(checkout.gitFolder, "info/sparse-checkout");
    }

    private void addRefs() throws IOException {
        var packed = new StringBuilder();
        String format = "--format=%(objectname) %(refname) %(symref)";
        for (String line : checkout.git.list("for-each-ref", format, "refs/heads", "refs/tags", "refs/remotes")) {
            String[] ref = line.split(" ", -1);
            tips.add(ref[0]);
            if (ref[2].isEmpty()) {
                packed.append(ref[0]).append(' ').append(ref[1]).append('\n');
            } else {
                append(HostGit.text(ref[1]), "ref: " + ref[2] + "\n");
            }
        }
        append("packed-refs", packed.toString());
        if (branch.isEmpty()) {
            String head = checkout.commit("HEAD").orElseThrow(() -> new IOException(checkout.root() + " has no HEAD"));
            tips.add(head);
            append("HEAD", head + "\n");
        } else {
            append("HEAD", "ref: " + branch + "\n");
        }
        copy(checkout.commonFolder, "shallow");
        tips.addAll(copy(checkout.gitFolder, "MERGE_HEAD").lines().toList());
        copy(checkout.gitFolder, "MERGE_MSG");
        copy(checkout.gitFolder, "MERGE_MODE");
    }

    /** Git writes the index anew, in one piece and without the caches that describe this machine. */
    private void addIndex() throws IOException {
        List<Path> shared = new ArrayList<>();
        try (DirectoryStream<Path> parts = Files.newDirectoryStream(checkout.gitFolder)) {
            for (Path part : parts) {
                String name = part.getFileName().toString();
                if ((name.equals("index") || name.startsWith("sharedindex.")) && Files.isRegularFile(part)) {
                    // Its time tells git which files may have changed without a trace.
                    Path copy = Files.copy(part, folder.resolve(name), StandardCopyOption.COPY_ATTRIBUTES);
                    if (!name.equals("index")) {
                        shared.add(copy);
                    }
                }
            }
        }
        git.run(
                "update-index",
                "--no-split-index",
                "--no-untracked-cache",
                "--no-fsmonitor",
                "--clear-resolve-undo",
                "--force-write-index");
        for (Path part : shared) {
            Files.delete(part);
        }
    }

    private String copy(Path from, String name) throws IOException {
        Path file = from.resolve(name);
        boolean inPlace = Files.exists(file, NOFOLLOW_LINKS) && !Files.isSymbolicLink(from.resolve("info"));
        String content = inPlace ? GitIgnores.text(file) : "";
        if (!content.isEmpty()) {
            append(name, content);
        }
        return content;
    }
}
