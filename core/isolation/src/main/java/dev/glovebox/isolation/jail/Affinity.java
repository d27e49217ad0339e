package dev.glovebox.isolation.jail;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.BitSet;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The cores on which a process may run. This holds an engine to its share where there is no cgroup. Stopping it now and
 * then would not do: gVisor dies if it is stopped and continued while it starts a process.
 */
record Affinity(BitSet cores) {
    private static final int MASK_WORDS = 128;
    private static final AtomicInteger NEXT = new AtomicInteger();

    static Affinity ofDaemon() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment mask = arena.allocate(JAVA_LONG, MASK_WORDS);
            Libc.call("sched_getaffinity", 0, mask.byteSize(), mask.address());
            return new Affinity(BitSet.valueOf(mask.toArray(JAVA_LONG)));
        }
    }

    /** Some of these cores. Each call takes the next ones in turn, so that busy engines spread out. */
    Affinity share(int count) {
        int[] all = cores.stream().toArray();
        var some = new BitSet();
        for (int i = 0; i < Math.min(count, all.length); i++) {
            some.set(all[Math.floorMod(NEXT.getAndIncrement(), all.length)]);
        }
        return new Affinity(some);
    }

    /** Threads and children that come later inherit it. A process that has ended is passed over. */
    void applyTo(HostProcess process) {
        String[] threads = new File("/proc/" + process.pid() + "/task").list();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment mask = arena.allocateFrom(JAVA_LONG, cores.toLongArray());
            for (String thread : Objects.requireNonNullElse(threads, new String[0])) {
                Libc.call("sched_setaffinity", Long.parseLong(thread), mask.byteSize(), mask.address());
            }
        }
    }
}
