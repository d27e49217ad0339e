package dev.glovebox.cli.git;

import dev.glovebox.api.SafeText;
import dev.glovebox.cli.archive.GitIgnores;
import dev.glovebox.cli.archive.HostGit;
import dev.glovebox.cli.archive.TarPacker;
import dev.glovebox.cli.terminal.Output;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * For {@code --copy}: a worktree or a submodule has only a {@code .git} file, which leads to its repository. Where it
 * would lead nowhere in the copy, this sends a repository in its place.
 */
public final class LinkedRepositories implements TarPacker.Filter, Closeable {
    private final Path top;
    private final TarPacker.Filter ignores;
    private final List<Scratch> made = new ArrayList<>();

    public LinkedRepositories(Path folder, TarPacker.Filter ignores) throws IOException {
        this.top = folder.toRealPath();
        this.ignores = ignores;
    }

    @Override
    public boolean skips(Path path) throws IOException {
        return ignores.skips(path);
    }

    @Override
    public Optional<byte[]> replacement(Path file) throws IOException {
        return ignores.replacement(file);
    }

    @Override
    public Optional<Path> standIn(Path path) throws IOException {
        if (!path.endsWith(".git") || !Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS)) {
            return Optional.empty();
        }
        Checkout checkout = Checkout.at(Objects.requireNonNull(path.getParent()));
        String target = HostGit.text(GitIgnores.text(path)).replaceFirst("^gitdir: ", "");
        if (!target.startsWith("/") && checkout.gitFolder.startsWith(top) && checkout.commonFolder.startsWith(top)) {
            return Optional.empty();
        }
        if (!checkout.ownsRepository()) {
            Output.note(("git will not work in the copy of %s, whose repository does not name it as a working tree. "
                            + "Run `git worktree repair` there, or set core.worktree, and copy again.")
                    .formatted(SafeText.line(checkout.root().toString())));
            return Optional.empty();
        }
        made.add(Scratch.create());
        var repository = new GuestRepository(checkout, made.getLast().folder().resolve("git"));
        repository.addObjects();
        return Optional.of(repository.folder);
    }

    @Override
    public void close() {
        made.forEach(Scratch::close);
    }
}
