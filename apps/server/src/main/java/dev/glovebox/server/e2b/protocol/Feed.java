package dev.glovebox.server.e2b.protocol;

import dev.glovebox.api.GloveboxException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** A long answer. It has a heartbeat from its first message on, since only a failed write shows that the caller has gone. */
public final class Feed implements AutoCloseable {
    private final SandboxExchange exchange;
    private final AdmittedSandbox target;
    private final Duration every;
    private final byte[] heartbeat;
    private final Runnable stop;
    private final ReentrantLock writing = new ReentrantLock();
    private final CountDownLatch over = new CountDownLatch(1);
    private boolean begun;

    /** {@code stop} wakes the thread that feeds it, if the caller or its rights have gone. */
    public Feed(SandboxExchange exchange, AdmittedSandbox target, Duration every, byte[] heartbeat, Runnable stop) {
        this.exchange = exchange;
        this.target = target;
        this.every = every;
        this.heartbeat = heartbeat.clone();
        this.stop = stop;
    }

    public void send(byte[] message) throws IOException {
        writing.lock();
        try {
            if (over.getCount() > 0) {
                exchange.out.write(message);
            }
            if (!begun) {
                begun = true;
                Thread.startVirtualThread(this::beat);
            }
        } finally {
            writing.unlock();
        }
    }

    private void beat() {
        try {
            while (!over.await(every.toMillis(), TimeUnit.MILLISECONDS)) {
                target.recheck().run();
                send(heartbeat);
            }
        } catch (IOException | InterruptedException | GloveboxException _) {
            stop.run();
        }
    }

    /** Ends the heartbeat. The answer is still the caller's to end. */
    @Override
    public void close() {
        writing.lock();
        try {
            over.countDown();
        } finally {
            writing.unlock();
        }
    }
}
