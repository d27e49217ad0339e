package dev.glovebox.runtime.internal.machine;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Sizes;
import dev.glovebox.ledger.storage.Reserve;
import dev.glovebox.runtime.internal.store.HostFiles;
import java.nio.file.Files;
import java.nio.file.Path;

/** Refuses new machines while the host is nearly out of memory or disk, so that running ones keep working. */
public final class HostCapacity {
    private static final long MEMORY_RESERVE = Sizes.parse(System.getProperty("glovebox.memoryReserve", "512MiB"));

    private HostCapacity() {}

    static long totalMemory() {
        return memory("MemTotal:");
    }

    static void require(Path home) {
        long memory = memory("MemAvailable:");
        if (memory < MEMORY_RESERVE) {
            throw new GloveboxException(
                    ErrorCode.AT_CAPACITY,
                    "The host has only %s of memory free. Pause or remove a sandbox, and try again."
                            .formatted(Sizes.format(memory)));
        }
        if (home.toFile().getUsableSpace() < Reserve.LEAST_FREE) {
            throw new GloveboxException(
                    ErrorCode.DISK_FULL,
                    "The host's disk is full. Free some space, or remove sandboxes and snapshots.");
        }
        Reserve.fill(home);
    }

    /** On a full disk, gives up enough of the reserve for a removal to be recorded. */
    public static void makeRoom(Path home) {
        Reserve.makeRoom(home);
    }

    private static long memory(String field) {
        return HostFiles.attempt("read the host's memory", () -> Files.readAllLines(Path.of("/proc/meminfo"))).stream()
                .filter(line -> line.startsWith(field))
                .mapToLong(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }
}
