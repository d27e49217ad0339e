package dev.glovebox.cli.archive;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.commons.io.file.PathUtils;

/**
 * What git ignores in a folder, its submodules and the repositories nested in it. Git itself is asked, since a file
 * that is tracked is never ignored. The folder may come from anyone, so every setting by which {@code ls-files} could
 * run a program is overridden.
 */
public final class GitIgnores implements TarPacker.Filter {
    private final Set<Path> ignored = new HashSet<>();
    private final Set<Path> seen = new HashSet<>();
    private final List<Path> answered = new ArrayList<>();

    public GitIgnores(Path folder) throws IOException {
        Path top = folder.toRealPath();
        Path root = top;
        while (root != null && !isRepository(root)) {
            root = root.getParent();
        }
        // If the user names a folder that git ignores, only the folder's own rules count.
        if (root != null && !root.equals(top) && !ignores(root, top)) {
            ask(top, root, root.resolve(".git"));
        }
    }

    private static boolean ignores(Path root, Path folder) throws IOException {
        return !git(root, "--git-dir=" + root.resolve(".git"), "--work-tree=" + root, "check-ignore", folder.toString())
                .isEmpty();
    }

    @Override
    public boolean skips(Path path) throws IOException {
        Path folder = Objects.requireNonNull(path.getParent());
        if (seen.add(folder)) {
            if (isRepository(folder)) {
                ask(folder, folder, folder.resolve(".git"));
            } else if (Files.exists(folder.resolve(".gitignore"))
                    && answered.stream().noneMatch(folder::startsWith)) {
                askOutsideRepository(folder);
            }
        }
        return ignored.contains(path);
    }

    private static boolean isRepository(Path folder) {
        Path git = folder.resolve(".git");
        return Files.isRegularFile(git) || Files.exists(git.resolve("HEAD"));
    }

    private void askOutsideRepository(Path folder) throws IOException {
        Path empty = Files.createTempDirectory("glovebox-git");
        try {
            git(empty, "init", "--quiet", "--bare", "--template=", empty.toString());
            ask(folder, folder, empty);
        } finally {
            PathUtils.deleteDirectory(empty);
        }
    }

    private void ask(Path folder, Path workTree, Path repository) throws IOException {
        String listing = git(
                folder,
                "--git-dir=" + repository,
                "--work-tree=" + workTree,
                "ls-files",
                "-z",
                "--others",
                "--ignored",
                "--exclude-standard",
                "--directory");
        for (String name : listing.split("\0", -1)) {
            if (!name.isEmpty()) {
                ignored.add(folder.resolve(name).normalize());
            }
        }
        answered.add(folder);
    }

    private static String git(Path folder, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(
                List.of("git", "--no-pager", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"));
        command.addAll(List.of(arguments));
        var builder = new ProcessBuilder(command).directory(folder.toFile());
        // Git's errors may quote the folder's files, with their escape codes.
        builder.redirectError(ProcessBuilder.Redirect.DISCARD);
        Map<String, String> environment = builder.environment();
        environment.keySet().removeIf(name -> name.startsWith("GIT_") && !name.startsWith("GIT_CONFIG"));
        // A partial clone would fetch what it lacks, with a transport command of the folder's choice.
        environment.putAll(Map.of("GIT_ALLOW_PROTOCOL", "", "GIT_NO_LAZY_FETCH", "1", "GIT_OPTIONAL_LOCKS", "0"));
        Process git;
        try {
            git = builder.start();
        } catch (IOException e) {
            throw Errors.invalid("--copy needs git, to learn what it ignores. Install git, or use `glovebox cp`.");
        }
        git.getOutputStream().close();
        String output = new String(git.getInputStream().readAllBytes(), UTF_8);
        int code = git.onExit().join().exitValue();
        boolean nothingMatched = code == 1 && command.contains("check-ignore");
        if (code != 0 && !nothingMatched) {
            throw Errors.invalid(
                    "git cannot tell what it ignores in %s. Repair that repository, or use `glovebox cp`.", folder);
        }
        return output;
    }
}
