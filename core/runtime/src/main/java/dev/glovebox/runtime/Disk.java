package dev.glovebox.runtime;

import com.google.common.io.MoreFiles;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.FileErrors;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.isolation.jail.Folders;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Objects;

/** The few things that the runtime does to the host's files. */
final class Disk {
    private Disk() {}

    /** Work on files. */
    interface Work<T> {
        T run() throws IOException;
    }

    /** Runs the work. What is being done completes "Could not ...". */
    static <T> T attempt(String doing, Work<T> work) {
        try {
            return work.run();
        } catch (IOException | UncheckedIOException e) {
            throw failure(doing, e);
        }
    }

    private static GloveboxException failure(String doing, Exception e) {
        if (String.valueOf(e.getMessage()).contains("No space left")) {
            return new GloveboxException(
                    ErrorCode.DISK_FULL,
                    "Could not %s: the host's disk is full. Free some space, or remove sandboxes and snapshots."
                            .formatted(doing),
                    e);
        }
        return new GloveboxException(
                ErrorCode.INTERNAL, "Could not %s: %s.".formatted(doing, FileErrors.describe(e)), e);
    }

    static List<Path> children(Path folder) {
        return attempt("list " + folder, () -> Files.isDirectory(folder) ? MoreFiles.listFiles(folder) : List.of());
    }

    /** Deletes a file or tree if it is there. No link is followed. */
    static void delete(Path path) {
        attempt("delete " + path, () -> {
            Folders.delete(path);
            return path;
        });
    }

    static void sync(Path fileOrFolder) throws IOException {
        try (FileChannel channel = FileChannel.open(fileOrFolder)) {
            channel.force(true);
        }
    }

    /** Writes a whole file or none of it, durably. */
    static Path replace(Path file, byte[] content) throws IOException {
        Path partial = file.resolveSibling(file.getFileName() + ".partial");
        sync(Files.write(partial, content));
        Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
        sync(Objects.requireNonNull(file.getParent()));
        return file;
    }
}
