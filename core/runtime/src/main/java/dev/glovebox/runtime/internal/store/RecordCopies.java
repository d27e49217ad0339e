package dev.glovebox.runtime.internal.store;

import com.google.common.hash.Hashing;
import dev.glovebox.api.support.DurableFiles;
import dev.glovebox.ledger.storage.PrivateFiles;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.core.JacksonException;

/**
 * A second copy of each row of a table, one to a file. A copy is written after its row and deleted before it, so a copy
 * without a row proves that the database has lost something. A lost database can be made again from the copies.
 */
public record RecordCopies(Path folder) {
    private static final Logger LOG = LoggerFactory.getLogger(RecordCopies.class);
    private static final int FORMAT = 1;

    private record Copy(int format, String id, String body) {}

    public static RecordCopies of(Path home, String table) {
        return new RecordCopies(home.resolve("records").resolve(table));
    }

    /** Gives each id and body in turn. */
    public void forEach(BiConsumer<String, String> each) {
        for (Path file : HostFiles.children(folder)) {
            read(file).ifPresent(copy -> each.accept(copy.id(), copy.body()));
        }
    }

    /** Copies are not synced, so one that a power cut has spoilt is left out. */
    private Optional<Copy> read(Path file) {
        try {
            return Optional.of(JsonTable.JSON.readValue(file, Copy.class))
                    .filter(copy -> copy.format() == FORMAT && file.equals(file(String.valueOf(copy.id()))));
        } catch (JacksonException e) {
            LOG.warn("The copy of a record in {} cannot be read", file);
            return Optional.empty();
        }
    }

    /** The row is stored already, so a failure here is none of the caller's. The next start writes the copy. */
    void put(String id, String body) {
        try {
            // ext4 would write a replacement to the disk first, and a new file it does not.
            Files.deleteIfExists(file(id));
            Files.write(file(id), JsonTable.JSON.writeValueAsBytes(new Copy(FORMAT, id, body)));
        } catch (IOException e) {
            LOG.warn("Could not copy the record of {} to {}: {}", id, folder, e.getMessage());
        }
    }

    void delete(String id) {
        HostFiles.run("delete the copy of a record", () -> {
            if (Files.deleteIfExists(file(id))) {
                DurableFiles.sync(folder);
            }
        });
    }

    /** Brings the copies up to date with all of a table's rows. */
    void match(Consumer<BiConsumer<String, String>> eachRow) {
        Set<Path> unmatched = new HashSet<>(HostFiles.children(PrivateFiles.directory(folder)));
        eachRow.accept((id, body) -> {
            if (!unmatched.remove(file(id)) || !read(file(id)).equals(Optional.of(new Copy(FORMAT, id, body)))) {
                put(id, body);
            }
        });
        unmatched.forEach(HostFiles::delete);
    }

    /** An image's name may hold any character. */
    private Path file(String id) {
        return folder.resolve(Hashing.sha256().hashString(id, StandardCharsets.UTF_8) + ".json");
    }
}
