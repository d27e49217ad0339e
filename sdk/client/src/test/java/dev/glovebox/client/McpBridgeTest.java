package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.glovebox.api.KeyInfo;
import dev.glovebox.api.NewKey;
import dev.glovebox.api.Role;
import dev.glovebox.client.wire.Json;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The bridge, against a mock of the daemon on the loopback. */
class McpBridgeTest {
    private final CountDownLatch overtaken = new CountDownLatch(1);
    private final CountDownLatch cancelledOnceOpen = new CountDownLatch(1);
    private final CountDownLatch watched = new CountDownLatch(1);
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private volatile boolean open;
    private HttpServer daemon;

    @BeforeEach
    void start() throws IOException {
        daemon = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        daemon.setExecutor(threads);
        daemon.createContext("/", exchange -> {
            try (exchange) {
                serve(exchange);
            } catch (InterruptedException e) {
                throw new IOException(e);
            }
        });
        daemon.start();
    }

    @AfterEach
    void stop() {
        daemon.stop(0);
        threads.shutdownNow();
    }

    @Test
    void aCancellationThatOvertakesItsRequestStillReachesIt() throws IOException {
        String input = """
        {"jsonrpc": "2.0", "id": 7, "method": "tools/call"}
        {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}
        """;
        try (Glovebox client = client();
                McpBridge bridge = client.mcp().bridge(null, null, List.of())) {
            bridge.run(new ByteArrayInputStream(input.getBytes(UTF_8)), OutputStream.nullOutputStream());
        }

        assertThat(cancelledOnceOpen.getCount()).isZero();
    }

    @Test
    void aBridgeAsksToBeWatchedBeforeItsFirstMessage() throws InterruptedException {
        try (Glovebox client = client()) {
            McpBridge bridge = client.mcp().bridge(null, null, List.of());
            assertThat(watched.await(30, TimeUnit.SECONDS)).isTrue();
            bridge.close();
        }
    }

    private Glovebox client() {
        return Glovebox.builder()
                .environment(Map.of())
                .url("http://127.0.0.1:" + daemon.getAddress().getPort())
                .key("k")
                .build();
    }

    private void serve(HttpExchange exchange) throws IOException, InterruptedException {
        String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
        String target = exchange.getRequestURI().toString();
        if (target.endsWith("/mcp/keys")) {
            var info = new KeyInfo("id", "name", Role.AGENT, null, Instant.EPOCH, null);
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write(Json.write(new NewKey(info, "text")));
        } else if (body.contains("tools/call")) {
            overtaken.await();
            open = true;
            exchange.getResponseHeaders().add("Content-Type", "text/event-stream");
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().flush();
            cancelledOnceOpen.await(30, TimeUnit.SECONDS);
        } else {
            if (body.contains("cancelled")) {
                (open ? cancelledOnceOpen : overtaken).countDown();
            } else if (target.endsWith("/renew?watched=true")) {
                watched.countDown();
            }
            exchange.sendResponseHeaders(202, -1);
        }
    }
}
