package dev.glovebox.tests.agents;

import static dev.glovebox.tests.agents.Dialect.JSON;
import static java.util.stream.Collectors.joining;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import io.javalin.Javalin;
import io.javalin.compression.CompressionStrategy;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;

/**
 * A model on the loopback that follows a script, in the wire formats of Anthropic, OpenAI and Google.
 *
 * <p>It finds its place in the script from the conversation that a request holds. So side requests and retries do not
 * move it, several agents can share it, and only a continued conversation gets past the first {@link Step.Say}. After
 * the last step the script starts again.
 */
final class ScriptedModel implements AutoCloseable {
    private static final int LARGEST_REQUEST = 16 << 20;
    private static final Step ASIDE = new Step.Say("Scripted");

    /**
     * A request, or a message on a WebSocket with the headers of its handshake.
     *
     * @param turn whether it asked for a step of the script
     * @param results the results of tools that its conversation holds
     */
    record Request(
            Instant time, String line, Map<String, String> headers, String body, boolean turn, List<String> results) {}

    private final List<Request> requests = new CopyOnWriteArrayList<>();
    private final Dialect openAi = new OpenAiDialect();
    private final List<Step> script;
    private final Consumer<Request> listener;
    private final Javalin server;

    ScriptedModel(Step... script) {
        this(0, List.of(script), _ -> {});
    }

    private ScriptedModel(int port, List<Step> script, Consumer<Request> listener) {
        this.script = script;
        this.listener = listener;
        for (String chatty : List.of("org.eclipse.jetty", "io.javalin")) {
            ((Logger) LoggerFactory.getLogger(chatty)).setLevel(Level.WARN);
        }
        server = Javalin.start(config -> {
            config.startup.showJavalinBanner = false;
            config.startup.showOldJavalinVersionWarning = false;
            config.jetty.host = "127.0.0.1";
            config.jetty.port = port;
            config.http.maxRequestSize = LARGEST_REQUEST;
            config.http.compressionStrategy = CompressionStrategy.NONE;
            config.jetty.modifyWebSocketServletFactory(sockets -> {
                sockets.setMaxTextMessageSize(LARGEST_REQUEST);
                sockets.setIdleTimeout(Duration.ZERO);
            });
            config.routes.ws(
                    "/v1/responses",
                    socket -> socket.onMessage(
                            message -> answer(openAi, "WS /v1/responses", message.headerMap(), message.message())
                                    .forEach(event -> message.send(event.toString()))));
            for (HandlerType method : List.of(HandlerType.GET, HandlerType.HEAD, HandlerType.POST)) {
                config.routes.addHttpHandler(method, "*", this::serve);
            }
        });
    }

    /**
     * Serves until it is killed, for trials by hand. It prints its URL and then a line for each request. Each argument is
     * a shell command, or {@code write:PATH:CONTENT}, or {@code say:TEXT}. The property {@code port} fixes the port, and
     * {@code bodies=true} prints whole requests.
     */
    public static void main(String[] arguments) {
        List<Step> script = new ArrayList<>();
        for (String argument : arguments) {
            String[] parts = argument.split(":", 3);
            script.add(
                    switch (parts[0]) {
                        case "write" -> new Step.Write(parts[1], parts[2] + "\n");
                        case "say" -> new Step.Say(argument.substring("say:".length()));
                        default -> new Step.Shell(argument);
                    });
        }
        if (script.isEmpty() || !(script.getLast() instanceof Step.Say)) {
            script.add(new Step.Say("All done."));
        }
        var model = new ScriptedModel(Integer.getInteger("port", 0), script, request -> {
            System.out.println(request.time() + " " + request.line() + (request.turn() ? " turn" : " aside"));
            if (Boolean.getBoolean("bodies")) {
                System.out.println("  " + request.headers() + "\n  " + request.body());
            }
            if (!request.results().isEmpty()) {
                System.out.println("  result: " + request.results().getLast());
            }
        });
        System.out.println(model.url());
    }

    String url() {
        return "http://127.0.0.1:" + server.port();
    }

    List<Request> requests() {
        return List.copyOf(requests);
    }

    List<Request> turns() {
        return requests.stream().filter(Request::turn).toList();
    }

    @Override
    public void close() {
        server.stop();
    }

    private void serve(Context call) {
        String path = call.path();
        String line = call.method() + " " + path;
        Dialect dialect = path.endsWith("/messages")
                ? new AnthropicDialect()
                : path.endsWith("/responses") ? openAi : path.endsWith("enerateContent") ? new GeminiDialect() : null;
        if (dialect == null || !call.method().equals(HandlerType.POST)) {
            note(line, call.headerMap(), call.body(), false, List.of());
            boolean counts = path.endsWith("/count_tokens") || path.endsWith(":countTokens");
            call.status(counts ? 200 : 404)
                    .contentType("application/json")
                    .result(counts ? "{\"input_tokens\": 1, \"totalTokens\": 1}" : "{}");
            return;
        }
        List<JsonNode> events = answer(dialect, line, call.headerMap(), call.body());
        if (path.endsWith(":generateContent")) {
            call.contentType("application/json").result(events.getFirst().toString());
        } else {
            call.contentType("text/event-stream")
                    .result(events.stream().map(ScriptedModel::sse).collect(joining()));
        }
    }

    private List<JsonNode> answer(Dialect dialect, String line, Map<String, String> headers, String body) {
        JsonNode request = JSON.readTree(body);
        boolean turn = dialect.isTurn(request);
        List<String> results = dialect.results(request);
        note(line, headers, body, turn, results);
        long said = dialect.said(request).stream()
                .filter(text -> script.contains(new Step.Say(text.strip())))
                .count();
        Step step = turn ? script.get(Math.floorMod(results.size() + said, script.size())) : ASIDE;
        return dialect.answer(request, step, UUID.randomUUID().toString().replace("-", ""));
    }

    private void note(String line, Map<String, String> headers, String body, boolean turn, List<String> results) {
        Map<String, String> anyCase = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        anyCase.putAll(headers);
        var request = new Request(Instant.now(), line, anyCase, body, turn, results);
        requests.add(request);
        listener.accept(request);
    }

    private static String sse(JsonNode event) {
        return (event.has("type") ? "event: " + event.get("type").asString() + "\n" : "") + "data: " + event + "\n\n";
    }
}
