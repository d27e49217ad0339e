package dev.glovebox.runtime.internal.machine;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Sizes;
import dev.glovebox.runtime.internal.store.HostFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;

/** Refuses new machines while the host is nearly out of memory or disk, so that running ones keep working. */
public final class HostCapacity {
    private static final long MEMORY_RESERVE = Sizes.parse(System.getProperty("glovebox.memoryReserve", "512MiB"));
    private static final long DISK_RESERVE = 16 * Sizes.MIB;

    /** A removal writes its audit record before it frees anything, so a file of this size reserves room for that. */
    private static final int SPARE_SIZE = 2 << 20;

    private static final String SPARE = "spare";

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
        if (home.toFile().getUsableSpace() < DISK_RESERVE) {
            throw new GloveboxException(
                    ErrorCode.DISK_FULL,
                    "The host's disk is full. Free some space, or remove sandboxes and snapshots.");
        }
        if (Files.notExists(home.resolve(SPARE))) {
            // Zeros would take no room on a file system that compresses.
            byte[] noise = new byte[SPARE_SIZE];
            ThreadLocalRandom.current().nextBytes(noise);
            HostFiles.attempt("set disk space aside", () -> Files.write(home.resolve(SPARE), noise));
        }
    }

    /** On a full disk, deletes the reserve file. Starting the next machine writes it again. */
    public static void makeRoom(Path home) {
        if (home.toFile().getUsableSpace() < SPARE_SIZE) {
            HostFiles.delete(home.resolve(SPARE));
        }
    }

    private static long memory(String field) {
        return HostFiles.attempt("read the host's memory", () -> Files.readAllLines(Path.of("/proc/meminfo"))).stream()
                .filter(line -> line.startsWith(field))
                .mapToLong(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }
}
