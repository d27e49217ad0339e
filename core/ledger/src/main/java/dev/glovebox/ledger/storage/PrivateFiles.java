package dev.glovebox.ledger.storage;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.FileErrors;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.DurableFiles;
import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;

/** Files that only their owner can read, from the moment at which they exist. */
public final class PrivateFiles {
    private static final SecureRandom RANDOM = new SecureRandom();
    private static final int KEY_BYTES = 32;

    private PrivateFiles() {}

    public static Path directory(Path path) {
        try {
            return Files.createDirectories(path, mode("rwx------"));
        } catch (IOException e) {
            throw failure(path, e);
        }
    }

    public static void createIfMissing(Path file) {
        directory(Objects.requireNonNull(file.toAbsolutePath().getParent()));
        try {
            Files.createFile(file, mode("rw-------"));
        } catch (FileAlreadyExistsException _) {
            // It is kept as it is.
        } catch (IOException e) {
            throw failure(file, e);
        }
    }

    /** Reads a file of one line. A missing one is made first: whole, and on disk. */
    public static String readOrCreate(Path file, Supplier<String> content) {
        try {
            if (!Files.exists(file)) {
                directory(Objects.requireNonNull(file.toAbsolutePath().getParent()));
                DurableFiles.replace(file, (content.get() + "\n").getBytes(StandardCharsets.UTF_8));
            }
            return new String(Files.readAllBytes(file), StandardCharsets.UTF_8).strip();
        } catch (IOException e) {
            throw failure(file, e);
        }
    }

    /** The random key in a file, which is made if it is missing. */
    public static byte[] key(Path file) {
        return parseKey(readOrCreate(file, () -> randomHex(KEY_BYTES)))
                .orElseThrow(() -> new GloveboxException(
                        ErrorCode.INTERNAL, "%s is damaged. Restore it from a backup.".formatted(file)));
    }

    /** Empty if the file is missing, or holds no key. */
    public static Optional<byte[]> readKey(Path file) {
        return Files.exists(file) ? parseKey(readOrCreate(file, () -> "")) : Optional.empty();
    }

    private static Optional<byte[]> parseKey(String hex) {
        return hex.matches("[0-9a-f]{" + 2 * KEY_BYTES + "}")
                ? Optional.of(HexFormat.of().parseHex(hex))
                : Optional.empty();
    }

    public static String randomHex(int bytes) {
        return HexFormat.of().formatHex(random(bytes));
    }

    static byte[] random(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    public static void delete(Path file) {
        try {
            Files.deleteIfExists(file);
        } catch (IOException e) {
            throw failure(file, e);
        }
    }

    public static GloveboxException failure(Path file, IOException e) {
        return Errors.internal(
                e,
                "%s cannot be used (%s). Check the disk's free space and the file's owner."
                        .formatted(file, FileErrors.describe(e)));
    }

    private static FileAttribute<?> mode(String permissions) {
        return PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions));
    }
}
