package dev.glovebox.ledger.trail;

import com.google.common.hash.HashFunction;
import dev.glovebox.ledger.storage.Digests;
import dev.glovebox.ledger.storage.PrivateFiles;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The signed ends of the audit chain, in a file outside the database, so that a cut at either end shows.
 *
 * <p>It is written after each commit and not synced, so after a power cut it may lag behind the database, and never
 * leads it. Records beyond it can still be verified, since every link is signed. It is one write within one sector.
 */
public final class AuditHead implements AutoCloseable {
    /** A record's number and hash. */
    public record Link(long seq, String hash) {
        static final Link START = new Link(0, "0".repeat(64));
    }

    /** The last record that retention removed, and the last that was written. */
    public record Ends(Link floor, Link last) {
        public static final Ends EMPTY = new Ends(Link.START, Link.START);
    }

    private static final Pattern LINE = Pattern.compile(
            "(glovebox-audit 1 (\\d{18}) (\\p{XDigit}{64}) (\\d{18}) (\\p{XDigit}{64})) (\\p{XDigit}{64})\n");

    private final Path path;
    private final HashFunction mac;

    /** Not a channel, which one interrupted thread would close for all. */
    private final RandomAccessFile file;

    AuditHead(Path path, HashFunction mac) {
        this.path = path;
        this.mac = mac;
        try {
            this.file = new RandomAccessFile(path.toFile(), "rw");
        } catch (IOException e) {
            throw PrivateFiles.failure(path, e);
        }
    }

    /** What the file at the path says now. Empty if it is missing, or not signed with this key. */
    Optional<Ends> read() {
        return read(path, mac);
    }

    public static Optional<Ends> read(Path path, HashFunction mac) {
        Matcher line;
        try (InputStream in = Files.newInputStream(path)) {
            line = LINE.matcher(new String(in.readNBytes(512), StandardCharsets.US_ASCII));
        } catch (NoSuchFileException _) {
            return Optional.empty();
        } catch (IOException e) {
            throw PrivateFiles.failure(path, e);
        }
        if (!line.matches() || !Digests.of(mac, line.group(1)).equals(line.group(6))) {
            return Optional.empty();
        }
        return Optional.of(new Ends(
                new Link(Long.parseLong(line.group(2)), line.group(3)),
                new Link(Long.parseLong(line.group(4)), line.group(5))));
    }

    void write(Ends ends) {
        String text = String.format(
                Locale.ROOT,
                "glovebox-audit 1 %018d %s %018d %s",
                ends.floor().seq(),
                ends.floor().hash(),
                ends.last().seq(),
                ends.last().hash());
        try {
            file.seek(0);
            file.write((text + " " + Digests.of(mac, text) + "\n").getBytes(StandardCharsets.US_ASCII));
        } catch (IOException e) {
            throw PrivateFiles.failure(path, e);
        }
    }

    void writeDurably(Ends ends) {
        write(ends);
        try {
            file.setLength(file.getFilePointer());
            file.getFD().sync();
        } catch (IOException e) {
            throw PrivateFiles.failure(path, e);
        }
    }

    @Override
    public void close() {
        try {
            file.close();
        } catch (IOException e) {
            throw PrivateFiles.failure(path, e);
        }
    }
}
