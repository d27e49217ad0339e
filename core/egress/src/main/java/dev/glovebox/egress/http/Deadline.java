package dev.glovebox.egress.http;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Runs an action unless it is closed in time. Guest streams have no timeouts, so the action usually closes one. */
public final class Deadline implements AutoCloseable {
    private final CountDownLatch met = new CountDownLatch(1);

    private Deadline() {}

    public static Deadline after(Duration time, Runnable action) {
        Deadline deadline = new Deadline();
        Thread.startVirtualThread(() -> {
            try {
                if (!deadline.met.await(time.toNanos(), TimeUnit.NANOSECONDS)) {
                    action.run();
                }
            } catch (InterruptedException e) {
                action.run();
            }
        });
        return deadline;
    }

    @Override
    public void close() {
        met.countDown();
    }
}
