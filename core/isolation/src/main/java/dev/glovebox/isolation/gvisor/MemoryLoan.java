package dev.glovebox.isolation.gvisor;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Usage;
import dev.glovebox.isolation.MachineSpec;
import dev.glovebox.isolation.jail.Engine;
import java.nio.file.Path;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Memory that an engine may use beyond its limit, to save or restore a guest. gVisor keeps every file's name and inode
 * on its Go heap, and builds a second, larger form of them all to save them. It can neither be told a limit nor be
 * stopped half-way, and Go takes minutes to give that memory back.
 */
final class MemoryLoan {
    private static final Logger LOG = LoggerFactory.getLogger(MemoryLoan.class);
    private static final Duration REVIEW_EVERY = Duration.ofSeconds(10);

    private static final int MOST_PER_LIMIT = 3;

    // What a save takes at its peak: of the heap before it, which may or may not hold garbage, and of its state file.
    private static final int USUAL_PER_HEAP = 5;
    private static final int MOST_PER_HEAP = 10;
    private static final int SAVE_PER_STATE = 11;
    private static final int RESTORE_PER_STATE = 4;

    private final MachineSpec spec;
    private final Engine engine;

    @GuardedBy("this")
    private long lent;

    /** Until then gVisor may be at work, also after runsc or the daemon that called it has gone. */
    @GuardedBy("this")
    private long busyUntil;

    @GuardedBy("this")
    private long lastState;

    @GuardedBy("this")
    private long heapAfterLast;

    MemoryLoan(MachineSpec spec, Engine engine) {
        this.spec = spec;
        this.engine = engine;
    }

    static long most(MachineSpec spec) {
        return MOST_PER_LIMIT * Bundle.hostMemory(spec);
    }

    /** For an engine that an earlier daemon may have left in the middle of a save, or with its garbage. */
    void adopt() {
        try {
            if (isNeededToSave(engine.privateMemory())) {
                lend();
                awaitSave();
            } else {
                engine.lend(0);
            }
        } catch (GloveboxException e) {
            LOG.warn("The engine of machine {} keeps the limit on memory that it had", spec.id(), e);
        }
    }

    /** The guest agent is silent during a save, which can last longer than a new session waits for it. */
    private void awaitSave() {
        long deadline = System.nanoTime() + GvisorMachine.DEADLINE.toNanos();
        while (engine.hasOpen(Runsc.CAPTURE + "/" + SavedDisk.STATE) && System.nanoTime() - deadline < 0) {
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(250));
        }
    }

    /** @throws GloveboxException before the work begins, if the host lacks the memory or the disk for it */
    void save(Path capture, Runnable work) {
        long heap = engine.privateMemory();
        long peak = peakOfSave(heap);
        long state = peak / SAVE_PER_STATE;
        // Measuring takes time, and most disks have room for the largest capture.
        if (capture.toFile().getUsableSpace() < state + Bundle.hostMemory(spec) + spec.disk()) {
            Usage usage = engine.usage();
            HostRoom.requireDisk(capture, state + usage.memory() - heap + usage.disk());
        }
        HostRoom.HOST.withMemory(peak - heap, "Saving the sandbox", () -> run(work, isNeededToSave(heap), capture));
    }

    void restore(Path capture, Runnable work) {
        long peak = RESTORE_PER_STATE * SavedDisk.stateSize(capture);
        HostRoom.HOST.withMemory(peak, "Restoring the sandbox", () -> run(work, !staysInShare(spec, peak), capture));
    }

    private boolean isNeededToSave(long heap) {
        return MOST_PER_HEAP * heap > share(spec);
    }

    /** The last state file tells what the heap held then, without the garbage. */
    private synchronized long peakOfSave(long heap) {
        long growth = Math.max(0, heap - heapAfterLast);
        return Math.min(MOST_PER_HEAP * heap, SAVE_PER_STATE * lastState + USUAL_PER_HEAP * growth);
    }

    private void run(Runnable work, boolean onLoan, Path capture) {
        if (onLoan) {
            lend();
        }
        work.run();
        synchronized (this) {
            lastState = SavedDisk.stateSize(capture);
            heapAfterLast = lastState < SavedDisk.LARGE_STATE ? 0 : engine.privateMemory();
            busyUntil = System.nanoTime();
            review();
        }
    }

    private synchronized void lend() {
        engine.lend(most(spec));
        busyUntil = System.nanoTime() + GvisorMachine.DEADLINE.toNanos();
        if (lent == 0) {
            Thread.ofVirtual().name("memory-loan").start(this::takeBack);
        }
        lent = most(spec);
    }

    private void takeBack() {
        do {
            Uninterruptibles.sleepUninterruptibly(REVIEW_EVERY);
        } while (!engine.ended().isDone() && review());
    }

    /** Go lets its heap double before it collects again, so that much stays lent. Says whether any does. */
    private synchronized boolean review() {
        if (lent > 0 && System.nanoTime() - busyUntil >= 0 && !engine.isSuspended()) {
            long heap = engine.privateMemory();
            long needed = staysInShare(spec, heap) ? 0 : 2 * heap;
            try {
                if (needed < lent) {
                    engine.lend(needed);
                    lent = needed;
                }
            } catch (GloveboxException e) {
                LOG.debug("The engine of machine {} keeps its loan for now", spec.id(), e);
            }
        }
        return lent > 0;
    }

    /** Whether the heap can double, and still leave half of the engine's share for a guest that overshoots. */
    private static boolean staysInShare(MachineSpec spec, long heap) {
        return 4 * heap <= share(spec);
    }

    private static long share(MachineSpec spec) {
        return Bundle.hostMemory(spec) - spec.memory();
    }
}
