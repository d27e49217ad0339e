package dev.glovebox.runtime;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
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
final class Manifests {
    static final String CAPTURE = "capture";

    private static final String MANIFEST = "manifest.json";
    private static final String SIGNATURE = "manifest.hmac";

    private final HashFunction hmac;

    /** Snapshots share large files, which need reading only once. */
    private final Cache<Version, Long> checksums =
            CacheBuilder.newBuilder().maximumSize(4096).build();

    private record Version(Object inode, long size, FileTime modifiedAt) {}

    Manifests(Path keyFile) {
        hmac = Hashing.hmacSha256(Disk.attempt("read " + keyFile, () -> {
            if (Files.notExists(keyFile)) {
                byte[] key = new byte[32];
                new SecureRandom().nextBytes(key);
                Disk.replace(keyFile, key);
            }
            return Files.readAllBytes(keyFile);
        }));
    }

    /** Syncs the captured files, then writes the manifest that names them. */
    Manifest seal(Path folder, SnapshotRecord record, String memoryCompatibility, Map<Integer, Duration> deadlines)
            throws IOException {
        Path capture = folder.resolve(CAPTURE);
        List<Manifest.Entry> files = new ArrayList<>();
        try (Stream<Path> paths = Files.walk(capture)) {
            for (Path path : paths.sorted().toList()) {
                Disk.sync(path);
                BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
                if (file.isRegularFile()) {
                    files.add(new Manifest.Entry(
                            capture.relativize(path).toString(),
                            file.size(),
                            file.lastModifiedTime().toInstant(),
                            checksum(path, file)));
                }
            }
        }
        Manifest manifest = new Manifest(
                Manifest.FORMAT, record.id(), record.shape(), record.defaults(), memoryCompatibility, deadlines, files);
        byte[] json = StoredJson.MAPPER.writerWithDefaultPrettyPrinter().writeValueAsBytes(manifest);
        Disk.sync(Files.writeString(
                folder.resolve(SIGNATURE), hmac.hashBytes(json).toString()));
        Disk.replace(folder.resolve(MANIFEST), json);
        Disk.sync(Objects.requireNonNull(folder.getParent()));
        return manifest;
    }

    /** The manifest of a snapshot whose files are all whole. */
    Manifest verify(Path folder, String id) {
        try {
            Manifest manifest = read(folder, id);
            for (Manifest.Entry entry : manifest.files()) {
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

    private Manifest read(Path folder, String id) throws IOException {
        byte[] json = Files.readAllBytes(folder.resolve(MANIFEST));
        int format = StoredJson.MAPPER.readTree(json).path("format").asInt(0);
        if (format > Manifest.FORMAT) {
            throw new GloveboxException(
                    ErrorCode.SNAPSHOT_INCOMPATIBLE,
                    "Snapshot %s has format %d, and this release reads up to %d. Open it with a newer Glovebox."
                            .formatted(id, format, Manifest.FORMAT));
        }
        byte[] expected = hmac.hashBytes(json).toString().getBytes(StandardCharsets.US_ASCII);
        if (!MessageDigest.isEqual(expected, Files.readAllBytes(folder.resolve(SIGNATURE)))) {
            throw damaged(id, "its manifest does not match its signature");
        }
        Manifest manifest = StoredJson.MAPPER.readValue(json, Manifest.class);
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
