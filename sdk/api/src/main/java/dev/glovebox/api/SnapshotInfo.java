package dev.glovebox.api;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A sandbox's memory and files, saved at one instant.
 *
 * @param automatic whether a timer took it, so that later ones may replace it
 * @param size the bytes that it added to the host's disk when it was taken
 */
public record SnapshotInfo(
        String id,
        String sandbox,
        @Nullable String name,
        String owner,
        Isolation isolation,
        String image,
        Instant createdAt,
        boolean automatic,
        long size) {}
