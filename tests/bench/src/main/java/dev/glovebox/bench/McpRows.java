package dev.glovebox.bench;

import dev.glovebox.api.Isolation;
import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import tools.jackson.databind.json.JsonMapper;

/** A tool call through {@code glovebox mcp serve}, beside the same reference server run on the host. */
final class McpRows {
    private static final String PACKAGE = "@modelcontextprotocol/server-everything";
    private static final Path INSTALLED = BenchHost.NODE_MODULES.resolve(PACKAGE);
    private static final List<String> BARE = List.of("node", INSTALLED + "/dist/index.js");

    private McpRows() {}

    static List<Row> of(Subject subject) {
        if (subject.level() == Isolation.EMULATED) {
            return List.of(); // Installing a server there takes minutes.
        }
        return List.of(
                new Row("MCP call, `pooled`", "the server on the host", Target.moreByAtMost(10), 1, owned -> {
                    Session guarded = owned.add(new Session(add(subject, "pooled")));
                    Session bare = owned.add(new Session(BARE));
                    return new Row.Pair(() -> Row.time(guarded::echo), () -> Row.time(bare::echo));
                }),
                new Row("MCP call, `fresh`", "that server's start and first call", Target.atMost(0.25), 6, owned -> {
                    Session guarded = owned.add(new Session(add(subject, "fresh")));
                    return new Row.Pair(StartRows.thenRest(() -> Row.time(guarded::echo)), McpRows::startAndFirstCall);
                }));
    }

    private static Duration startAndFirstCall() throws IOException {
        long start = System.nanoTime();
        try (var session = new Session(BARE)) {
            session.echo();
            return Row.since(start);
        }
    }

    /** Adds the server under the name of its mode, and gives the command that serves it. */
    private static List<String> add(Subject subject, String mode) throws Exception {
        String version = JsonMapper.shared()
                .readTree(INSTALLED.resolve("package.json"))
                .get("version")
                .asString();
        Path manifest = Files.writeString(
                BenchHost.newFolder().resolve("manifest.yaml"), """
                {name: %1$s, mode: %1$s, server: {npm: "%2$s", version: %3$s}, tools: {echo: {}}}
                """.formatted(mode, PACKAGE, version));
        var add = new ProcessBuilder(
                BenchHost.GLOVEBOX,
                "mcp",
                "add",
                manifest.toString(),
                "--yes",
                "--isolation",
                subject.level().toString());
        int code = add.inheritIO()
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start()
                .waitFor();
        Row.require(code == 0, "The server could not be added");
        return List.of(BenchHost.GLOVEBOX, "mcp", "serve", "--server", mode);
    }

    /** The least of an MCP client, on stdio. */
    private static final class Session implements AutoCloseable {
        private final Process server;
        private final BufferedWriter out;
        private final BufferedReader in;
        private int calls;

        Session(List<String> command) throws IOException {
            server = new ProcessBuilder(command)
                    .redirectError(ProcessBuilder.Redirect.DISCARD)
                    .start();
            out = server.outputWriter();
            in = server.inputReader();
            call("initialize", """
                    {"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}""", "serverInfo");
            out.write("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n");
        }

        void echo() throws IOException {
            call("tools/call", "{\"name\":\"echo\",\"arguments\":{\"message\":\"ready\"}}", "Echo: ready");
        }

        private void call(String method, String parameters, String expected) throws IOException {
            calls++;
            out.write("{\"jsonrpc\":\"2.0\",\"id\":%d,\"method\":\"%s\",\"params\":%s}\n"
                    .formatted(calls, method, parameters));
            out.flush();
            String answer = in.lines()
                    .filter(line -> line.contains("\"id\":"))
                    .findFirst()
                    .orElse("nothing");
            Row.require(answer.contains(expected), method + " gave " + answer);
        }

        @Override
        public void close() {
            server.destroy();
            server.onExit().join();
        }
    }
}
