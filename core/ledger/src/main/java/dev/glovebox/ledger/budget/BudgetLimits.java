package dev.glovebox.ledger.budget;

import com.google.common.math.LongMath;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.math.RoundingMode;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.LongSupplier;

/**
 * The sizes of the budgets.
 *
 * @param ofDaemon has no entry for the disk, whose budget is what the keys hold plus what is free
 */
public record BudgetLimits(Map<Resource, Long> ofKey, Map<Resource, Long> ofDaemon, LongSupplier freeDisk) {
    /** A collector reports a little less than {@code -Xmx}, so the heap's size is rounded up to a multiple of this. */
    private static final long HEAP_STEP = 128 * Sizes.MIB;

    /** Shares of this process's heap and of the home's file system. */
    public static BudgetLimits standard(Path home) {
        long heap = LongMath.divide(Runtime.getRuntime().maxMemory(), HEAP_STEP, RoundingMode.CEILING) * HEAP_STEP;
        String keyDisk = System.getProperty("glovebox.keyDisk");
        try {
            FileStore disk = Files.getFileStore(home);
            return new BudgetLimits(
                    Map.of(
                            Resource.HEAP,
                            heap / 32 * 5,
                            Resource.RECORDS,
                            heap / 32,
                            Resource.DISK,
                            keyDisk == null ? disk.getTotalSpace() / 4 : size(keyDisk),
                            Resource.SLOTS,
                            2048L),
                    Map.of(Resource.HEAP, heap / 8 * 3, Resource.RECORDS, heap / 8, Resource.SLOTS, 8192L),
                    home.toFile()::getUsableSpace);
        } catch (IOException e) {
            throw Errors.internal(e, "Cannot measure the disk of %s: %s".formatted(home, e.getMessage()));
        }
    }

    private static long size(String property) {
        try {
            return Sizes.parse(property);
        } catch (GloveboxException e) {
            throw Errors.invalid(e, "glovebox.keyDisk: " + e.getMessage());
        }
    }
}
