package dev.glovebox.runtime.internal.sandbox;

import java.util.Collection;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Works through a list on virtual threads. */
public final class Parallel {
    private static final Logger LOG = LoggerFactory.getLogger(Parallel.class);

    private Parallel() {}

    /** Returns when all is done. One item's failure is logged, and does not stop the others. */
    public static <T> void each(Collection<T> items, int atOnce, Consumer<T> work) {
        Semaphore permits = new Semaphore(atOnce);
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            for (T item : items) {
                permits.acquireUninterruptibly();
                threads.execute(() -> {
                    try {
                        work.accept(item);
                    } catch (RuntimeException e) {
                        LOG.warn("Background work failed", e);
                    } finally {
                        permits.release();
                    }
                });
            }
        }
    }
}
