package dev.glovebox.isolation.jail;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** The one platform thread that waits for the pipes and processes of every jail. */
final class Poller {
    static final int READABLE = 0x1;
    static final int WRITABLE = 0x4;

    private static final int ONE_SHOT = 1 << 30;
    private static final int ADD = 1;
    private static final int DELETE = 2;
    private static final int MODIFY = 3;
    private static final int EVENT_INTS = 3;
    private static final int BATCH = 64;
    private static final int EPOLL = Libc.call("epoll_create1", Libc.O_CLOEXEC);
    private static final Map<Integer, CompletableFuture<Void>> WAITING = new ConcurrentHashMap<>();

    static {
        Thread.ofPlatform().name("jail-poller").daemon().start(Poller::dispatch);
    }

    private Poller() {}

    /** Completes when the descriptor may be ready. It can have one waiter, whose callbacks must not block. */
    static CompletableFuture<Void> when(int descriptor, int events) throws IOException {
        var ready = new CompletableFuture<Void>();
        WAITING.put(descriptor, ready);
        try (Arena arena = Arena.ofConfined()) {
            long event = arena.allocateFrom(JAVA_INT, events | ONE_SHOT, descriptor, 0)
                    .address();
            if (Libc.call("epoll_ctl", EPOLL, MODIFY, descriptor, event) < 0) {
                Libc.check(Libc.call("epoll_ctl", EPOLL, ADD, descriptor, event), "watch a descriptor");
            }
        }
        return ready;
    }

    /** Closes a descriptor and wakes its waiter. */
    static void close(int descriptor) {
        // A child that is being started shares the file for a moment, so closing alone would leave it watched.
        Libc.call("epoll_ctl", EPOLL, DELETE, descriptor, 0);
        wake(descriptor);
        Libc.close(descriptor);
    }

    private static void wake(int descriptor) {
        CompletableFuture<Void> ready = WAITING.remove(descriptor);
        if (ready != null) {
            ready.complete(null);
        }
    }

    private static void dispatch() {
        MemorySegment events = Arena.global().allocate(JAVA_INT, (long) EVENT_INTS * BATCH);
        while (true) {
            int count = Libc.call("epoll_wait", EPOLL, events.address(), BATCH, -1);
            for (long i = 0; i < count; i++) {
                wake(events.getAtIndex(JAVA_INT, i * EVENT_INTS + 1));
            }
        }
    }
}
