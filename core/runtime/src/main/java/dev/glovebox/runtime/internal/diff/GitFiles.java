package dev.glovebox.runtime.internal.diff;

import com.google.common.base.Ascii;
import com.google.common.hash.Hashing;
import dev.glovebox.api.FileInfo;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import java.io.EOFException;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import org.eclipse.jgit.errors.ConfigInvalidException;
import org.eclipse.jgit.lib.Config;
import org.jspecify.annotations.Nullable;

/** Reads git's files in one state of a sandbox. A guest wrote them, so all of them together are bounded. */
final class GitFiles {
    private static final long LARGEST_FILE = Sizes.MIB;
    private static final long MOST_TEXT = 16 * Sizes.MIB;
    private static final int MOST_RULES = 100_000;
    private static final int MOST_TRACKED = 2_000_000;

    // The heap of a rule, of a tracked name while the hashes are sorted, and of a byte of settings while they are
    // parsed.
    private static final long RULE_BYTES = 96;
    private static final long TRACKED_BYTES = 24;
    private static final long SETTINGS_BYTES = 48;

    private final Effort effort;
    private long text;
    private int rules;
    private int tracked;

    GitFiles(Effort effort) {
        this.effort = effort;
    }

    static boolean isRepository(FileTree folder) {
        FileTree git = folder.child(".git");
        return git.is(FileInfo.Type.FILE)
                || git.is(FileInfo.Type.LINK)
                || git.child("HEAD").inode() != null;
    }

    /** Anything but a regular file reads as empty. Git follows no link to a {@code .gitignore} either. */
    String read(FileTree file) throws IOException {
        if (!file.is(FileInfo.Type.FILE)) {
            return "";
        }
        String content = file.text(LARGEST_FILE + 1);
        effort.heap.hold(content.length());
        text += content.length();
        if (content.length() > LARGEST_FILE || text > MOST_TEXT) {
            throw tooLarge(
                    file.path(),
                    "Git's text files may have %s each and %s together"
                            .formatted(Sizes.format(LARGEST_FILE), Sizes.format(MOST_TEXT)));
        }
        return content;
    }

    List<IgnoreFile.Rule> rules(String path, String content) {
        List<IgnoreFile.Rule> found = IgnoreFile.parse(content, MOST_RULES - rules + 1);
        rules += found.size();
        effort.heap.hold(content.length() + RULE_BYTES * found.size());
        if (rules > MOST_RULES) {
            throw tooLarge(path, "There may be %d ignore rules".formatted(MOST_RULES));
        }
        return found;
    }

    private static GloveboxException tooLarge(String path, String limit) {
        return Errors.tooLarge("%s, and %s goes over that. Make it smaller, or skip the ignore rules with --ignored."
                .formatted(limit, SafeText.line(GuestPaths.text(path))));
    }

    /** Settings that cannot be read count as git's defaults. */
    private Config settings(String raw) {
        effort.heap.borrow(SETTINGS_BYTES * raw.length());
        try {
            var config = new Config();
            config.fromText(GuestPaths.text(raw));
            return config;
        } catch (ConfigInvalidException e) {
            return new Config();
        }
    }

    private static GloveboxException unreadable(String path) {
        return Errors.invalid(
                "%s is damaged, so Glovebox cannot tell what git ignores. Repair it, or skip the ignore rules with --ignored.",
                SafeText.line(GuestPaths.text(path)));
    }

    /** A repository, by the top of its files. */
    final class Repository {
        final String top;
        final String excludes;
        final boolean foldsCase;

        private final FileTree folder;
        private final int hashBytes;
        /** The sorted hashes of the tracked names. A collision can only put an ignored file into the patch. */
        private long @Nullable [] names;

        Repository(FileTree files) throws IOException {
            top = files.path();
            // In a submodule or a second worktree, files point to the real folders.
            FileTree git = follow(files, ".git");
            folder = git.is(FileInfo.Type.FILE) ? follow(files, read(git).replaceFirst("^gitdir: ", "")) : git;
            FileTree common = follow(folder, read(folder.child("commondir")));
            excludes = read(follow(common, "info/exclude"));
            Config config = settings(read(common.child("config")));
            foldsCase = "true".equalsIgnoreCase(config.getString("core", null, "ignorecase"));
            hashBytes = "sha256".equals(config.getString("extensions", null, "objectformat")) ? 32 : 20;
        }

        private FileTree follow(FileTree from, String line) throws IOException {
            return from.resolve(line.lines().findFirst().orElse(""), effort);
        }

        boolean tracks(String path) throws IOException {
            if (names == null) {
                LongStream.Builder hashes = LongStream.builder();
                add(folder.child("index"), hashes);
                // A split index keeps most of its names in other files.
                for (String name : folder.names()) {
                    if (name.startsWith("sharedindex.")) {
                        add(folder.child(name), hashes);
                    }
                }
                names = hashes.build().sorted().toArray();
            }
            return Arrays.binarySearch(names, hash(path.substring(top.length() + 1))) >= 0;
        }

        private void add(FileTree index, LongStream.Builder hashes) throws IOException {
            if (!index.is(FileInfo.Type.FILE)) {
                return;
            }
            try {
                GitIndex.forEachName(Objects.requireNonNull(index.inode()).content(), hashBytes, name -> {
                    effort.spend(name.length());
                    if (++tracked > MOST_TRACKED) {
                        throw tooLarge(index.path(), "Git may track %d files".formatted(MOST_TRACKED));
                    }
                    effort.heap.hold(TRACKED_BYTES);
                    hashes.add(hash(name));
                });
            } catch (EOFException | IllegalArgumentException e) {
                throw unreadable(index.path());
            }
        }

        private long hash(String name) {
            return Hashing.farmHashFingerprint64()
                    .hashBytes(GuestPaths.bytes(foldsCase ? Ascii.toLowerCase(name) : name))
                    .asLong();
        }
    }
}
