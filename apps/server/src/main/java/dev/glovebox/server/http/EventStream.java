package dev.glovebox.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Progress;
import dev.glovebox.client.wire.Json;
import dev.glovebox.client.wire.Wire;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;

/**
 * An answer of JSON lines, each an object with one field. Sending waits while the caller does not read. Once the first
 * line is out, an empty one follows every second, since only a failed write shows that the caller has gone.
 * A caller whose key no longer holds counts as gone.
 */
public final class EventStream {
    private static final Duration HEARTBEAT = Duration.ofSeconds(1);
    private static final byte[] NEWLINE = {'\n'};

    private final RouteCall call;
    private final ResponseStream out;
    private final ReentrantLock writing = new ReentrantLock();
    private final CountDownLatch over = new CountDownLatch(1);
    private final AtomicBoolean begun = new AtomicBoolean();
    private final AtomicReference<Runnable> whenGone = new AtomicReference<>(() -> {});
    private volatile boolean gone;

    private EventStream(RouteCall call, ResponseStream out) {
        this.call = call;
        this.out = out;
    }

    /** Runs a writer. Its failure is an ordinary error if nothing was sent yet, and else an {@code error} event. */
    static void run(RouteCall call, Route.Writer<EventStream> writer) throws IOException {
        var events = new EventStream(call, new ResponseStream(call.context(), Wire.EVENTS));
        try {
            writer.write(call, events);
        } catch (IOException | RuntimeException e) {
            if (!events.begun.get()) {
                throw e;
            }
            if (!events.gone) {
                events.send("error", Wire.Failure.of(Failures.explain(e)));
            }
        } finally {
            events.over.countDown();
        }
        events.finish();
    }

    public void send(String name, Object value) throws IOException {
        write(Json.write(Map.of(name, value)));
    }

    /** Starts the answer and its heartbeat without an event. */
    public void begin() throws IOException {
        write(" ".repeat(3).getBytes(UTF_8)); // Parsers read four bytes to learn the encoding.
    }

    /** Sends {@code progress} events. The work goes on if the caller has gone. */
    public Progress progress() {
        return step -> {
            try {
                send("progress", step);
            } catch (IOException e) {
                // The write has marked the caller as gone.
            }
        };
    }

    /** Runs an action, once, when the caller turns out to have gone. Use it to wake a writer that waits. */
    public void whenGone(Runnable action) {
        whenGone.set(action);
        if (gone) {
            whenGone.getAndSet(() -> {}).run();
        }
    }

    /** Waits until the caller has gone, or for this long. True if it has gone. */
    public boolean awaitGone(Duration longest) {
        try {
            return over.await(longest.toNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return true;
        }
    }

    private void write(byte[] line) throws IOException {
        writing.lock();
        try {
            if (over.getCount() == 0) {
                throw new IOException("The stream has ended.");
            }
            if (!begun.getAndSet(true)) {
                Thread.startVirtualThread(this::beat);
            }
            writeOrGiveUp(line);
        } finally {
            writing.unlock();
        }
    }

    private void writeOrGiveUp(byte[] line) throws IOException {
        try {
            out.write(line);
            out.write(NEWLINE);
            out.flush();
        } catch (IOException e) {
            giveUp();
            throw e;
        }
    }

    private void giveUp() {
        gone = true;
        over.countDown();
        whenGone.getAndSet(() -> {}).run();
    }

    private void beat() {
        try {
            while (!awaitGone(HEARTBEAT)) {
                beatOnce();
            }
        } catch (IOException e) {
            // The caller has gone or the answer is complete: either way there is nothing more to find out.
        }
    }

    private void beatOnce() throws IOException {
        try {
            call.recheckKey();
            write(new byte[0]);
        } catch (GloveboxException refusal) {
            send("error", Wire.Failure.of(refusal));
            giveUp();
        }
    }

    private void finish() throws IOException {
        writing.lock();
        try {
            if (!gone) {
                out.finish();
            }
        } finally {
            writing.unlock();
        }
    }
}
