package dev.glovebox.runtime.internal.store;

import com.google.common.io.MoreFiles;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.FileErrors;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.support.Errors;
import dev.glovebox.isolation.jail.Folders;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.apache.commons.io.function.IORunnable;
import org.apache.commons.io.function.IOSupplier;

/** The few things that the runtime does to the host's files. */
public final class HostFiles {
    private HostFiles() {}

    /** Runs work on files. After a failure, {@code doing} completes the message "Could not ...". */
    public static <T> T attempt(String doing, IOSupplier<T> work) {
        try {
            return work.get();
        } catch (IOException | UncheckedIOException e) {
            throw failure(doing, e);
        }
    }

    public static void run(String doing, IORunnable work) {
        attempt(doing, () -> {
            work.run();
            return true;
        });
    }

    private static GloveboxException failure(String doing, Exception e) {
        if (String.valueOf(e.getMessage()).contains("No space left")) {
            return new GloveboxException(
                    ErrorCode.DISK_FULL,
                    "Could not %s: the host's disk is full. Free some space, or remove sandboxes and snapshots."
                            .formatted(doing),
                    e);
        }
        return Errors.internal(e, "Could not %s: %s.".formatted(doing, FileErrors.describe(e)));
    }

    public static List<Path> children(Path folder) {
        return attempt("list " + folder, () -> Files.isDirectory(folder) ? MoreFiles.listFiles(folder) : List.of());
    }

    /** Deletes a file or tree if it is there. No link is followed. */
    public static void delete(Path path) {
        run("delete " + path, () -> Folders.delete(path));
    }

    /** Opens a new file that has no name, and whose space is freed when it is closed. */
    public static FileChannel openTemporary(Path folder) throws IOException {
        return FileChannel.open(
                folder.resolve(Ids.next()),
                StandardOpenOption.CREATE_NEW,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE);
    }
}
