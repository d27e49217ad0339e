package dev.glovebox.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.glovebox.api.Isolation;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** How long Claude Code takes to send its first request to the model, under {@code glovebox agent} and on the host. */
final class AgentRows {
    private static final String REPLY = """
            event: message_start
            data: {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": {}}}

            event: content_block_start
            data: {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}

            event: content_block_delta
            data: {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Done."}}

            event: content_block_stop
            data: {"type": "content_block_stop", "index": 0}

            event: message_delta
            data: {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}}

            event: message_stop
            data: {"type": "message_stop"}

            """;

    private final Queue<Long> arrivals = new ConcurrentLinkedQueue<>();
    private final Path repository = SampleRepository.create();
    private final Path home = BenchHost.newFolder();

    private AgentRows() throws Exception {}

    static List<Row> of(Subject subject) {
        if (subject.level() == Isolation.EMULATED) {
            return List.of();
        }
        return List.of(new Row(
                "`glovebox agent claude` to its first model request",
                "`claude -p` on the host",
                subject.onGvisor(Target.atMost(3)),
                10,
                owned -> new AgentRows().prepare(subject, owned)));
    }

    /** The first sample of the warm-up builds the image. */
    private Row.Pair prepare(Subject subject, Row.Owned owned) throws Exception {
        HttpServer model = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        model.createContext("/", this::answer);
        model.start();
        owned.add(() -> model.stop(0));
        int port = model.getAddress().getPort();
        String url = "http://127.0.0.1:" + port;

        ProcessBuilder boxed = command(
                BenchHost.GLOVEBOX,
                "agent",
                "claude",
                "--name=bench",
                "--task=Hello",
                "--isolation=" + subject.level(),
                "--model-upstream=" + url);
        ProcessBuilder bare = command(
                "nsenter",
                "--net=" + networkWithOnly(port, owned),
                BenchHost.NODE_MODULES.resolve(".bin/claude").toString(),
                "--dangerously-skip-permissions",
                "-p",
                "Hello");
        bare.environment()
                .putAll(Map.of(
                        "ANTHROPIC_BASE_URL", url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1", "IS_SANDBOX", "1"));
        return new Row.Pair(
                StartRows.thenRest(() -> {
                    Duration taken = untilFirstRequest(boxed);
                    subject.client().sandboxes().named("bench").discard();
                    return taken;
                }),
                StartRows.thenRest(() -> untilFirstRequest(bare)));
    }

    /** It sees none of the real keys and settings of whoever runs the benchmark. */
    private ProcessBuilder command(String... words) {
        var command = new ProcessBuilder(words).directory(repository.toFile()).redirectErrorStream(true);
        command.environment().keySet().removeIf(name -> !name.matches("PATH|LANG|JAVA_HOME|GLOVEBOX_.*"));
        command.environment().putAll(Map.of("HOME", home.toString(), "ANTHROPIC_API_KEY", "made-up-key"));
        return command;
    }

    private Duration untilFirstRequest(ProcessBuilder command) throws Exception {
        arrivals.clear();
        long start = System.nanoTime();
        Process process = command.start();
        process.getOutputStream().close();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        Row.require(process.waitFor() == 0 && !arrivals.isEmpty(), command.command() + " failed: " + output);
        return Duration.ofNanos(arrivals.remove() - start);
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            boolean asks = exchange.getRequestURI().getPath().equals("/v1/messages");
            if (asks) {
                arrivals.add(System.nanoTime());
            }
            exchange.getRequestBody().readAllBytes();
            byte[] reply = (asks ? REPLY : "{}").getBytes(UTF_8);
            exchange.getResponseHeaders().set("Content-Type", asks ? "text/event-stream" : "application/json");
            exchange.sendResponseHeaders(asks ? 200 : 404, reply.length);
            exchange.getResponseBody().write(reply);
        }
    }

    /** A network namespace in which the program on the host reaches this port of the loopback, and nothing else. */
    private static Path networkWithOnly(int port, Row.Owned owned) throws Exception {
        Path socket = BenchHost.newFolder().resolve("model");
        Process outside =
                new ProcessBuilder("socat", "UNIX-LISTEN:" + socket + ",fork", "TCP:127.0.0.1:" + port).start();
        owned.add(outside::destroy);
        Process inside = new ProcessBuilder("unshare", "--net", "sh", "-ec", """
                ip link set lo up && echo up
                exec socat "TCP-LISTEN:$0,fork" "UNIX-CONNECT:$1"
                """, "" + port, socket.toString()).start();
        owned.add(inside::destroy);
        Row.require(inside.getInputStream().read() > 0, "Could not make a network namespace");
        return Path.of("/proc/" + inside.pid() + "/ns/net");
    }
}
