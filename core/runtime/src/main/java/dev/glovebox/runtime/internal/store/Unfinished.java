package dev.glovebox.runtime.internal.store;

import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Marks the snapshots that are being made and the volumes that are being removed. After a crash, a folder that no
 * record lists is deleted because it has such a mark, and never because it has no record.
 */
public record Unfinished(Path folder) {
    public static Unfinished of(Path home) {
        return new Unfinished(home.resolve("records/unfinished"));
    }

    public void mark(String id) {
        HostFiles.run("note the work on " + id, () -> Files.write(folder.resolve(id), new byte[0]));
    }

    public boolean has(String id) {
        return Files.exists(folder.resolve(id));
    }

    /** A mark that stays does no harm, and goes at the next start. */
    public void clear(String id) {
        var _ = folder.resolve(id).toFile().delete();
    }
}
