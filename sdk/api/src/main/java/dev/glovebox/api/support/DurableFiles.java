package dev.glovebox.api.support;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Objects;

/** Writes that a crash cannot leave half done. */
public final class DurableFiles {
    private static final String DRAFT = ".draft";

    private DurableFiles() {}

    /** Waits until a file's content, or a folder's entries, are on the disk. */
    public static void sync(Path path) throws IOException {
        try (FileChannel channel = FileChannel.open(path)) {
            channel.force(true);
        }
    }

    /** Replaces a small file in one step, with one that only its owner can read. It is on disk when this returns. */
    public static void replace(Path file, byte[] content) throws IOException {
        Path folder = Objects.requireNonNull(file.toAbsolutePath().getParent());
        Path draft = Files.createTempFile(folder, DRAFT, null);
        try {
            Files.write(draft, content, StandardOpenOption.WRITE, StandardOpenOption.SYNC);
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
        if (folder.getFileSystem().supportedFileAttributeViews().contains("posix")) {
            sync(folder);
        }
    }

    /** Whether this is a file that {@link #replace} is writing, or left behind in a crash. */
    public static boolean isDraft(Path file) {
        return String.valueOf(file.getFileName()).matches("\\" + DRAFT + "\\d+\\.tmp");
    }
}
