package dev.glovebox.ledger.storage;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jdbi.v3.core.Handle;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A file with the number of commits that a database has had. It is written after each commit and not synced, so it may
 * lag and never leads. A database that has had fewer commits is therefore an older copy, or has lost its log.
 */
public record CommitCount(Path file) {
    private static final Logger LOG = LoggerFactory.getLogger(CommitCount.class);
    private static final Pattern LINE = Pattern.compile("glovebox-commits 1 (\\d{18})\n");

    /** Whether this file counts commits that the database lacks. A missing or damaged file counts none. */
    public boolean isAheadOf(Handle database) {
        try {
            Matcher line = LINE.matcher(Files.readString(file, StandardCharsets.ISO_8859_1));
            return line.matches() && Long.parseLong(line.group(1)) > Database.number(database, "commits");
        } catch (NoSuchFileException _) {
            return false;
        } catch (IOException e) {
            throw PrivateFiles.failure(file, e);
        }
    }

    /** Overwrites the file in place, which needs no free space. */
    void write(long count) {
        try (var out = new RandomAccessFile(file.toFile(), "rw")) {
            out.writeBytes(String.format(Locale.ROOT, "glovebox-commits 1 %018d\n", count));
        } catch (IOException e) {
            LOG.warn("Could not write {}: {}", file, e.getMessage());
        }
    }
}
