package dev.glovebox.api;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Named storage that outlives sandboxes.
 *
 * @param size the bytes that it takes on the host's disk
 * @param writer the sandbox that may write to it now
 * @param capacity the bytes that it may hold, or null if the daemon does not say
 */
public record VolumeInfo(
        String name,
        Instant createdAt,
        long size,
        @Nullable String writer,
        List<String> readers,
        @Nullable Long capacity) {
    /** One whose capacity is not known. */
    public VolumeInfo(String name, Instant createdAt, long size, @Nullable String writer, List<String> readers) {
        this(name, createdAt, size, writer, readers, null);
    }
}
