package dev.glovebox.isolation.assets;

import com.google.common.hash.Hashing;
import com.google.common.io.MoreFiles;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.FileErrors;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.DurableFiles;
import dev.glovebox.api.support.Errors;
import dev.glovebox.isolation.Asset;
import dev.glovebox.isolation.jail.Folders;
import java.io.Closeable;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A folder of assets named by their hashes. Each one arrives and leaves by a rename, so none is ever seen in part.
 * {@code recipes/} remembers which hash each recipe gave.
 */
final class Store {
    private static final Pattern HASH = Pattern.compile("[0-9a-f]{64}");

    /** Writes a new file. */
    interface Content {
        void writeTo(Path file) throws IOException;
    }

    private final Path folder;
    private final Path recipes;
    private final Path scratch;

    Store(Path folder) {
        this.folder = folder;
        this.recipes = folder.resolve("recipes");
        this.scratch = folder.resolve("scratch");
        try {
            Files.createDirectories(recipes);
            Folders.delete(scratch);
            Files.createDirectory(scratch);
        } catch (IOException e) {
            throw failure(e);
        }
    }

    Optional<Asset> find(String hash) {
        return HASH.matcher(hash).matches() && Files.exists(folder.resolve(hash))
                ? Optional.of(new Asset(hash, folder.resolve(hash)))
                : Optional.empty();
    }

    Optional<Asset> builtBy(String recipeKey) {
        try {
            return find(Files.readString(recipes.resolve(recipeKey)));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        } catch (IOException e) {
            throw failure(e);
        }
    }

    /** Takes in a file or folder from the cache: by hard links, or as a copy from another file system. */
    synchronized Asset link(String recipeKey, Asset cached) {
        try (Draft draft = new Draft()) {
            if (find(cached.hash()).isEmpty()) {
                try (Stream<Path> tree = Files.walk(cached.path())) {
                    for (Path source : tree.toList()) {
                        linkOne(source, draft.path.resolve(cached.path().relativize(source)));
                    }
                }
            }
            Asset asset = publish(draft.path, cached.hash());
            DurableFiles.replace(recipes.resolve(recipeKey), asset.hash().getBytes(StandardCharsets.US_ASCII));
            return asset;
        } catch (IOException e) {
            throw failure(e);
        }
    }

    /** Takes in a new file, which anyone may then read and run. */
    Asset add(Content content) {
        try (Draft draft = new Draft()) {
            content.writeTo(draft.path);
            Files.setPosixFilePermissions(draft.path, PosixFilePermissions.fromString("r-xr-xr-x"));
            String hash =
                    MoreFiles.asByteSource(draft.path).hash(Hashing.sha256()).toString();
            if (find(hash).isEmpty()) {
                DurableFiles.sync(draft.path);
            }
            return publish(draft.path, hash);
        } catch (IOException e) {
            throw failure(e);
        }
    }

    /** Deletes all but these hashes and what these recipes gave. */
    synchronized void retain(Set<String> hashes, Set<String> recipeKeys) {
        Set<String> kept = new HashSet<>(hashes);
        recipeKeys.forEach(key -> builtBy(key).ifPresent(asset -> kept.add(asset.hash())));
        try {
            for (Path entry : MoreFiles.listFiles(folder)) {
                String name = entry.getFileName().toString();
                if (HASH.matcher(name).matches() && !kept.contains(name)) {
                    try (Draft doomed = new Draft()) {
                        Files.move(entry, doomed.path, StandardCopyOption.ATOMIC_MOVE);
                    }
                }
            }
            for (Path entry : MoreFiles.listFiles(recipes)) {
                if (!recipeKeys.contains(entry.getFileName().toString())) {
                    Files.delete(entry);
                }
            }
        } catch (IOException e) {
            throw failure(e);
        }
    }

    private synchronized Asset publish(Path draft, String hash) throws IOException {
        Path target = folder.resolve(hash);
        if (!Files.exists(target)) {
            Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
        }
        return new Asset(hash, target);
    }

    private static void linkOne(Path source, Path copy) throws IOException {
        if (Files.isSymbolicLink(source)) {
            Files.createSymbolicLink(copy, Files.readSymbolicLink(source));
        } else if (Files.isDirectory(source)) {
            Files.setPosixFilePermissions(Files.createDirectory(copy), Files.getPosixFilePermissions(source));
        } else {
            try {
                Files.createLink(copy, source);
            } catch (FileSystemException otherFileSystemOrOwner) {
                Files.copy(source, copy);
                Files.setPosixFilePermissions(copy, Files.getPosixFilePermissions(source));
                DurableFiles.sync(copy);
            }
        }
    }

    private GloveboxException failure(IOException cause) {
        return String.valueOf(cause.getMessage()).contains("No space left on device")
                ? new GloveboxException(
                        ErrorCode.DISK_FULL,
                        "The disk that holds %s is full. Free some space and try again.".formatted(folder),
                        cause)
                : Errors.internal(
                        cause, "The store %s cannot be used: %s".formatted(folder, FileErrors.describe(cause)));
    }

    /** A path in the scratch folder, and whatever is still there at the end. */
    private final class Draft implements Closeable {
        final Path path = scratch.resolve(UUID.randomUUID().toString());

        @Override
        public void close() throws IOException {
            Folders.delete(path);
        }
    }
}
