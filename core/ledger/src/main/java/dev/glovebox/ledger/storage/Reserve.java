package dev.glovebox.ledger.storage;

import dev.glovebox.api.Sizes;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Disk space that a home keeps in the file {@code spare}. Whatever frees space writes its audit record first, so on a
 * full disk it needs some. The reserve is given up in steps, since a guest that still writes takes whatever is free.
 */
public final class Reserve {
    /** With less free space than this, the disk counts as full. */
    public static final long LEAST_FREE = 16 * Sizes.MIB;

    private static final long SIZE = 4 * Sizes.MIB;
    private static final long STEP = 32 * 1024;
    private static final long FOR_REMOVALS = Sizes.MIB;

    private Reserve() {}

    /** Brings the reserve to its size, unless the disk is full. */
    public static synchronized void fill(Path home) {
        Path file = home.resolve("spare");
        long lacking = SIZE - file.toFile().length();
        if (lacking > 0 && home.toFile().getUsableSpace() >= LEAST_FREE) {
            // Zeros would take no room on a file system that compresses.
            byte[] noise = new byte[(int) lacking];
            ThreadLocalRandom.current().nextBytes(noise);
            try {
                Files.write(file, noise, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
            } catch (IOException _) {
                // The disk has filled meanwhile. The next call tries again.
            }
        }
    }

    /** Frees enough for a removal or a start to be recorded, if the disk is full. */
    public static void makeRoom(Path home) {
        while (home.toFile().getUsableSpace() < FOR_REMOVALS / 2 && shrink(home, 0)) {}
    }

    /** Frees one step for a command that may delete files. False once only the part for removals is left. */
    public static boolean lend(Path home) {
        return shrink(home, FOR_REMOVALS);
    }

    private static synchronized boolean shrink(Path home, long least) {
        Path file = home.resolve("spare");
        long size = file.toFile().length();
        if (size <= least) {
            return false;
        }
        try (var spare = new RandomAccessFile(file.toFile(), "rw")) {
            spare.setLength(Math.max(least, size - STEP));
            return true;
        } catch (IOException e) {
            throw PrivateFiles.failure(file, e);
        }
    }
}
