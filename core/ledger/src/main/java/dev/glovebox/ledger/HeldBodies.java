package dev.glovebox.ledger;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.storage.PrivateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The folder for the bodies of requests that await approval, and the limits on its size. */
final class HeldBodies {
    static final long LARGEST = 256 * Sizes.MIB;

    /** The operator has no budget of disk, so this is what bounds the operator's guests. */
    private static final long MOST_PER_HOLDER = Sizes.GIB;

    private final Path folder;

    @GuardedBy("this")
    private final Map<String, Long> used = new HashMap<>();

    HeldBodies(Path folder) {
        this.folder = PrivateFiles.directory(folder);
    }

    Path file(String name) {
        return folder.resolve(name);
    }

    /** Removes what an earlier process left, but for these files. */
    void keepOnly(Set<String> names) {
        try (Stream<Path> files = Files.list(folder)) {
            files.filter(file -> !names.contains(file.getFileName().toString())).forEach(PrivateFiles::delete);
        } catch (IOException e) {
            throw PrivateFiles.failure(folder, e);
        }
    }

    synchronized void reserve(String holder, long bytes) {
        if (used.getOrDefault(holder, 0L) + bytes > MOST_PER_HOLDER) {
            throw Errors.overQuota(
                    "Too much data waits for approval: the limit is %s for a sandbox. Wait for those decisions."
                            .formatted(Sizes.format(MOST_PER_HOLDER)));
        }
        count(holder, bytes);
    }

    /** Counts bytes, or with a negative number gives them back. */
    synchronized void count(String holder, long bytes) {

        used.merge(holder, bytes, Long::sum);
        used.remove(holder, 0L);
    }
}
