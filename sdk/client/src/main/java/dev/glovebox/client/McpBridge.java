package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.GloveboxException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** Carries MCP between a client's streams, one message a line, and the daemon. */
public final class McpBridge implements AutoCloseable {
    /** Above the daemon's own limit, so that the id of a message which is too large can still be found. */
    private static final int LONGEST_LINE = 64 << 20;

    private final McpLink link;
    private final AtomicBoolean listening = new AtomicBoolean();
    private final AtomicBoolean closed = new AtomicBoolean();
    private final Phaser unanswered = new Phaser(1);

    /** The requests that the daemon may not have yet, by id. Each completes with whether it arrived. */
    private final Map<Object, CompletableFuture<Boolean>> underWay = new ConcurrentHashMap<>();

    private final ExecutorService threads = Executors.newCachedThreadPool(work -> {
        Thread thread = new Thread(work, "mcp-bridge");
        thread.setDaemon(true);
        return thread;
    });

    McpBridge(McpLink link) {
        this.link = link;
    }

    /** Serves until the input has ended and its requests are answered. */
    public void run(InputStream in, OutputStream out) throws IOException {
        Consumer<byte[]> client = message -> write(out, message);
        var line = new ByteArrayOutputStream();
        byte[] buffer = new byte[64 * 1024];
        for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
            int start = 0;
            for (int end = 0; end <= count; end++) {
                if (end == count || buffer[end] == '\n') {
                    line.write(buffer, start, Math.min(end - start, LONGEST_LINE - line.size()));
                    start = end + 1;
                    if (end < count) {
                        take(line.toByteArray(), client);
                        line = new ByteArrayOutputStream();
                    }
                }
            }
        }
        take(line.toByteArray(), client);
        unanswered.arriveAndAwaitAdvance();
    }

    private void take(byte[] line, Consumer<byte[]> client) {
        if (line.length < 100 && new String(line, UTF_8).isBlank()) {
            return;
        }
        McpMessage message = new McpMessage(line);
        Object id = message.subject();
        if (id == null || !message.isRequest() || "initialize".equals(message.method())) {
            CompletableFuture<Boolean> overtaken = id != null && message.isCancellation() ? underWay.get(id) : null;
            // Sent in order: later messages may depend on this one, and the daemon answers it at once.
            forward(message, client, () -> {});
            if (overtaken != null) {
                // It may have come before its request, so it is sent again.
                threads.execute(() -> {
                    if (overtaken.join()) {
                        forward(message, client, () -> {});
                    }
                });
            }
            return;
        }
        var arrival = new CompletableFuture<Boolean>();
        underWay.put(id, arrival);
        Runnable arrived = () -> {
            underWay.remove(id, arrival);
            arrival.complete(true);
        };
        boolean awaited = !"subscriptions/listen".equals(message.method());
        if (awaited) {
            unanswered.register();
        }
        threads.execute(() -> {
            try {
                forward(message, client, arrived);
            } finally {
                underWay.remove(id, arrival);
                arrival.complete(false);
                if (awaited) {
                    unanswered.arriveAndDeregister();
                }
            }
        });
    }

    private void forward(McpMessage message, Consumer<byte[]> client, Runnable arrived) {
        try {
            link.send(message, client, arrived);
        } catch (GloveboxException e) {
            if (message.isRequest() && !closed.get()) {
                client.accept(message.failure(e.getMessage()));
            }
            return;
        }
        // Only a client's own message opens the stream again, so a stopped daemon is left stopped.
        if (link.hasSession() && !closed.get() && !listening.getAndSet(true)) {
            threads.execute(() -> {
                try {
                    link.listen(client);
                } catch (GloveboxException e) {
                    // The daemon has ended.
                } finally {
                    listening.set(false);
                }
            });
        }
    }

    private void write(OutputStream out, byte[] message) {
        byte[] line = Arrays.copyOf(message, message.length + 1);
        line[message.length] = '\n';
        try {
            synchronized (this) {
                out.write(line);
                out.flush();
            }
        } catch (IOException clientLeft) {
            close();
        }
    }

    /** Cancels the calls that are still running. */
    @Override
    public void close() {
        if (!closed.getAndSet(true)) {
            link.close();
        }
    }
}
