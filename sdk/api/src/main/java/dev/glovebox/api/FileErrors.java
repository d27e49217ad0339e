package dev.glovebox.api;

import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.Map;

/** Failures on the host's files, in words. The JDK gives the commonest causes only as a class's name. */
public final class FileErrors {
    private static final Map<Class<?>, String> CAUSES = Map.of(
            NoSuchFileException.class, ": no such file or folder",
            AccessDeniedException.class, ": permission denied",
            NotDirectoryException.class, ": not a folder",
            FileAlreadyExistsException.class, ": it is there already");

    private FileErrors() {}

    /** The file and the cause, with no full stop. */
    public static String describe(Exception failure) {
        if (failure instanceof UncheckedIOException unchecked && unchecked.getCause() != null) {
            return describe(unchecked.getCause());
        }
        return failure.getMessage() + CAUSES.getOrDefault(failure.getClass(), "");
    }
}
