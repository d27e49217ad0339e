package dev.glovebox.api;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Named storage that outlives sandboxes.
 *
 * @param size the bytes that it takes on the host's disk
 * @param writer the sandbox that may write to it now
 */
public record VolumeInfo(
        String name, Instant createdAt, long size, @Nullable String writer, List<String> readers) {}
