package dev.glovebox.cli.commands.daemon;

import dev.glovebox.api.Sizes;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** What the daemon's JVM needs under load, and its flags cannot say without making it larger while idle. */
final class JvmTuning {
    private static final long FIRST_RESIZE = 128 * Sizes.MIB;

    private JvmTuning() {}

    /** Call this before the first virtual thread starts. */
    static void apply() {
        // A virtual thread is never preempted, so on two cores two long steps would hold up all others.
        int carriers = Math.max(4, Runtime.getRuntime().availableProcessors());
        System.getProperties().putIfAbsent("jdk.virtualThreadScheduler.parallelism", String.valueOf(carriers));
        Thread.ofPlatform().daemon().name("heap").start(JvmTuning::growYoungGeneration);
    }

    /**
     * The serial collector resizes its young generation only at a full collection, and makes none until the heap is at its
     * limit. Until then a busy daemon would pause several times a second.
     */
    private static void growYoungGeneration() {
        Runtime jvm = Runtime.getRuntime();
        for (long collectedAt = 0; ; LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1))) {
            collectedAt = Math.min(collectedAt, jvm.totalMemory());
            if (jvm.totalMemory() > Math.max(FIRST_RESIZE, 2 * collectedAt)) {
                System.gc();
                collectedAt = jvm.totalMemory();
            }
        }
    }
}
