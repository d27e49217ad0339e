package dev.glovebox.isolation.qemu;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Ids;
import dev.glovebox.api.SafeText;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A session with QEMU's monitor. The engine may be hostile, so messages are bounded and every command has a deadline. */
final class Qmp implements Closeable {
    static final JsonMapper JSON = JsonMapper.shared();
    private static final Duration DEADLINE = Duration.ofMinutes(2);
    private static final int MAX_MESSAGE = 1 << 20;

    private final SocketChannel socket;
    private final Map<String, CompletableFuture<JsonNode>> pending = new ConcurrentHashMap<>();
    private final AtomicReference<CompletableFuture<Boolean>> nextEvent =
            new AtomicReference<>(new CompletableFuture<>());

    /** Written only by the thread that runs {@link #receive}. */
    private volatile String lastJobError = "";

    @GuardedBy("this")
    private CompletableFuture<?> sent = CompletableFuture.completedFuture(true);

    /** Something to ask the engine. */
    interface Condition {
        boolean holds() throws IOException;
    }

    private Qmp(SocketChannel socket) {
        this.socket = socket;
    }

    static Qmp open(SocketChannel socket) throws IOException {
        Qmp qmp = new Qmp(socket);
        Thread.ofVirtual().name("qemu-monitor").start(qmp::receive);
        try {
            qmp.execute("qmp_capabilities");
            return qmp;
        } catch (IOException e) {
            qmp.close();
            throw e;
        }
    }

    JsonNode execute(String command) throws IOException {
        return execute(command, Map.of());
    }

    JsonNode execute(String command, Map<String, ?> arguments) throws IOException {
        JsonNode reply = await(ask(command, arguments), DEADLINE, command);
        if (reply.has("error")) {
            throw new IOException(
                    command + ": " + SafeText.line(reply.at("/error/desc").asString("")));
        }
        return reply.path("return");
    }

    /** Sends a command without waiting. It goes out even if this thread is interrupted, and before any later one. */
    void post(String command) {
        var _ = ask(command, Map.of());
    }

    /** Why the latest block job failed. */
    String lastJobError() {
        return lastJobError;
    }

    String status() throws IOException {
        return execute("query-status").path("status").asString("");
    }

    /** Completes at the next event, or as the session ends. */
    CompletableFuture<Boolean> nextEvent() {
        return Objects.requireNonNull(nextEvent.get());
    }

    /** Asks now, and again after each event, until the condition holds. */
    void awaitThat(String what, Duration limit, Condition condition) throws IOException {
        long deadline = System.nanoTime() + limit.toNanos();
        for (var event = nextEvent(); !condition.holds(); event = nextEvent()) {
            Duration left = Duration.ofNanos(deadline - System.nanoTime());
            await(left.isPositive() ? event : new CompletableFuture<>(), left, what);
        }
    }

    boolean isOpen() {
        return socket.isOpen();
    }

    @Override
    public void close() {
        Sockets.close(socket);
        pending.values().forEach(answer -> answer.completeExceptionally(new IOException("the monitor closed")));
        signalEvent();
    }

    private synchronized CompletableFuture<JsonNode> ask(String command, Map<String, ?> arguments) {
        // A reply to a daemon that has died may still arrive, so ids are random.
        String id = Ids.next();
        byte[] message = JSON.writeValueAsBytes(Map.of("execute", command, "arguments", arguments, "id", id));
        CompletableFuture<JsonNode> answer = new CompletableFuture<>();
        pending.put(id, answer);
        // An interrupt closes a channel that its thread is using, so the caller's thread never touches this one.
        sent = sent.thenRunAsync(() -> send(message), Thread::startVirtualThread);
        return answer;
    }

    private void send(byte[] message) {
        try {
            socket.write(ByteBuffer.wrap(message));
        } catch (IOException e) {
            close();
        }
    }

    private void receive() {
        try (this) {
            InputStream in = new BufferedInputStream(Channels.newInputStream(socket));
            ByteArrayOutputStream line = new ByteArrayOutputStream();
            for (int b = in.read(); b >= 0 && line.size() < MAX_MESSAGE; b = in.read()) {
                line.write(b);
                if (b == '\n') {
                    dispatch(JSON.readTree(line.toByteArray()));
                    line.reset();
                }
            }
        } catch (IOException | JacksonException e) {
            // Closing the session fails the pending commands.
        }
    }

    private void dispatch(JsonNode message) {
        CompletableFuture<JsonNode> answer = pending.remove(message.path("id").asString(""));
        if (answer != null) {
            answer.complete(message);
        } else if (message.has("event")) {
            if (message.path("event").asString("").equals("BLOCK_JOB_COMPLETED")) {
                lastJobError = SafeText.line(message.at("/data/error").asString(""));
            }
            signalEvent();
        }
    }

    private void signalEvent() {
        nextEvent.getAndSet(new CompletableFuture<>()).complete(true);
    }

    private static <T> T await(CompletableFuture<T> future, Duration limit, String what) throws IOException {
        try {
            return future.get(limit.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw new IOException("the engine ended during " + what, e);
        } catch (TimeoutException e) {
            throw new IOException("the engine took too long over " + what, e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted during " + what);
        }
    }
}
