package dev.glovebox.runtime.internal.snapshot;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.DurableFiles;
import dev.glovebox.runtime.internal.store.HostFiles;
import dev.glovebox.runtime.internal.store.JsonTable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import tools.jackson.core.JacksonException;

/**
 * Seals a snapshot's folder and checks it again. An engine trusts what it restores, so the manifest is signed with a key
 * of the home. A file is read again only when its time of change differs from the manifest's.
 */
final class SnapshotSealer {
    static final String CAPTURE = "capture";

    private static final String MANIFEST = "manifest.json";
    private static final String SIGNATURE = "manifest.hmac";

    private final HashFunction hmac;

    /** Snapshots share large files, which need reading only once. */
    private final Cache<Version, Long> checksums =
            CacheBuilder.newBuilder().maximumSize(4096).build();

    private record Version(Object inode, long size, FileTime modifiedAt) {}

    SnapshotSealer(Path keyFile) {
        hmac = Hashing.hmacSha256(HostFiles.attempt("read " + keyFile, () -> {
            if (Files.notExists(keyFile)) {
                byte[] key = new byte[32];
                new SecureRandom().nextBytes(key);
                DurableFiles.replace(keyFile, key);
                DurableFiles.sync(Objects.requireNonNull(keyFile.getParent()));
            }
            return Files.readAllBytes(keyFile);
        }));
    }

    /** Syncs the captured files, then writes the manifest that names them. */
    SnapshotManifest seal(
            Path folder, SnapshotRecord record, String memoryCompatibility, Map<Integer, Duration> deadlines)
            throws IOException {
        Path capture = folder.resolve(CAPTURE);
        List<SnapshotManifest.Entry> files = new ArrayList<>();
        try (Stream<Path> paths = Files.walk(capture)) {
            for (Path path : paths.sorted().toList()) {
                DurableFiles.sync(path);
                BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
                if (file.isRegularFile()) {
                    files.add(new SnapshotManifest.Entry(
                            capture.relativize(path).toString(),
                            file.size(),
                            file.lastModifiedTime().toInstant(),
                            checksum(path, file)));
                }
            }
        }
        SnapshotManifest manifest = new SnapshotManifest(
                SnapshotManifest.FORMAT,
                record.id(),
                record.shape(),
                record.defaults(),
                memoryCompatibility,
                deadlines,
                files);
        byte[] json = JsonTable.JSON.writerWithDefaultPrettyPrinter().writeValueAsBytes(manifest);
        DurableFiles.sync(Files.writeString(
                folder.resolve(SIGNATURE), hmac.hashBytes(json).toString()));
        DurableFiles.replace(folder.resolve(MANIFEST), json);
        DurableFiles.sync(folder);
        DurableFiles.sync(Objects.requireNonNull(folder.getParent()));
        return manifest;
    }

    /** The manifest of a snapshot whose files are all whole. */
    SnapshotManifest verify(Path folder, String id) {
        try {
            SnapshotManifest manifest = read(folder, id);
            for (SnapshotManifest.Entry entry : manifest.files()) {
                Path path = folder.resolve(CAPTURE).resolve(entry.path());
                BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
                if (file.size() != entry.size()
                        || (!file.lastModifiedTime().toInstant().equals(entry.modifiedAt())
                                && checksum(path, file) != entry.crc32c())) {
                    throw damaged(id, "its file " + entry.path() + " has changed");
                }
            }
            return manifest;
        } catch (NoSuchFileException e) {
            throw damaged(id, "its file " + folder.relativize(Path.of(e.getFile())) + " is missing");
        } catch (IOException e) {
            throw damaged(id, "it cannot be read (" + e.getMessage() + ")");
        } catch (JacksonException e) {
            throw damaged(id, "its manifest cannot be parsed");
        }
    }

    private SnapshotManifest read(Path folder, String id) throws IOException {
        byte[] json = Files.readAllBytes(folder.resolve(MANIFEST));
        int format = JsonTable.JSON.readTree(json).path("format").asInt(0);
        if (format > SnapshotManifest.FORMAT) {
            throw new GloveboxException(
                    ErrorCode.SNAPSHOT_INCOMPATIBLE,
                    "Snapshot %s has format %d, and this release reads up to %d. Open it with a newer Glovebox."
                            .formatted(id, format, SnapshotManifest.FORMAT));
        }
        byte[] expected = hmac.hashBytes(json).toString().getBytes(StandardCharsets.US_ASCII);
        if (!MessageDigest.isEqual(expected, Files.readAllBytes(folder.resolve(SIGNATURE)))) {
            throw damaged(id, "its manifest does not match its signature");
        }
        SnapshotManifest manifest = JsonTable.JSON.readValue(json, SnapshotManifest.class);
        if (!manifest.id().equals(id)) {
            throw damaged(id, "its manifest is that of another snapshot");
        }
        return manifest;
    }

    private long checksum(Path path, BasicFileAttributes file) throws IOException {
        Version version = new Version(file.fileKey(), file.size(), file.lastModifiedTime());
        Long known = checksums.getIfPresent(version);
        if (known != null) {
            return known;
        }
        CRC32C crc = new CRC32C();
        ByteBuffer buffer = ByteBuffer.allocate(256 * 1024);
        try (FileChannel channel = FileChannel.open(path)) {
            while (channel.read(buffer.clear()) >= 0) {
                crc.update(buffer.flip());
            }
        }
        checksums.put(version, crc.getValue());
        return crc.getValue();
    }

    private static GloveboxException damaged(String id, String how) {
        return new GloveboxException(
                ErrorCode.SNAPSHOT_DAMAGED,
                "Snapshot %s is damaged: %s. Put its folder back from a backup, or use another snapshot."
                        .formatted(id, how));
    }
}
