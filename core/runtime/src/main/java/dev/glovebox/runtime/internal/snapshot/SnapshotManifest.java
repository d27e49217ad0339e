package dev.glovebox.runtime.internal.snapshot;

import dev.glovebox.runtime.internal.machine.MachineShape;
import dev.glovebox.runtime.internal.machine.ProcessDefaults;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * What a snapshot's folder says about itself, as {@code manifest.json}.
 *
 * @param memoryCompatibility what a host must match for the memory to be restored
 * @param deadlines the time that each command had left, by process id
 */
public record SnapshotManifest(
        int format,
        String id,
        MachineShape shape,
        ProcessDefaults defaults,
        String memoryCompatibility,
        Map<Integer, Duration> deadlines,
        List<Entry> files) {

    static final int FORMAT = 1;

    /**
     * One immutable file.
     *
     * @param path relative to the snapshot's {@code capture} folder
     */
    public record Entry(String path, long size, Instant modifiedAt, long crc32c) {}
}
