package dev.glovebox.mcp.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.NullNode;
import tools.jackson.databind.node.ObjectNode;

/** MCP's HTTP transport, for all protocol versions on one endpoint. */
public final class StreamableHttp implements AutoCloseable {
    private static final String SESSION = "Mcp-Session-Id";

    /** Names a stdio bridge's connection, which lasts without a session and across daemon restarts. */
    private static final String CONNECTION = "Glovebox-Connection";

    private static final String ISOLATION = "Glovebox-Isolation";

    /** A client that has left is noticed only by writing to it. */
    private static final Duration KEEP_ALIVE = Duration.ofSeconds(1);

    private final Cache<String, Session> sessions = CacheBuilder.newBuilder()
            .maximumSize(10_000)
            .expireAfterAccess(Duration.ofDays(1))
            .build();
    private final Directory directory;
    private final OpenCalls calls;

    public StreamableHttp(Directory directory) {
        this.directory = directory;
        this.calls = new OpenCalls(new Methods(directory));
    }

    /** Serves one HTTP request to a server's endpoint or, with a null server, to the combined endpoint. */
    public void handle(Principal caller, @Nullable String server, HttpCall http) throws IOException {
        JsonNode id = null;
        try {
            if (!http.method().equals("POST")) {
                manageSession(caller, server, http);
                return;
            }
            ObjectNode message = read(http);
            id = message.path("id").isString() || message.path("id").isNumber() ? message.get("id") : null;
            post(caller, server, http, message, id);
        } catch (RpcException e) {
            reply(http, 400, Map.of(), Messages.error(id, e));
        } catch (GloveboxException e) {
            RpcException error = new RpcException(RpcException.INVALID_REQUEST, e.getMessage());
            reply(http, e.code().httpStatus(), Map.of(), Messages.error(id, error));
        }
    }

    @Override
    public void close() {
        calls.cancelAll();
    }

    private static ObjectNode read(HttpCall http) throws IOException {
        byte[] body = http.body().readNBytes(McpJson.MAX_MESSAGE + 1);
        if (body.length > McpJson.MAX_MESSAGE) {
            throw Errors.tooLarge("A message may have %s at most. Send the data in parts."
                    .formatted(Sizes.format(McpJson.MAX_MESSAGE)));
        }
        return McpJson.parse(body);
    }

    private void post(
            Principal caller, @Nullable String server, HttpCall http, ObjectNode message, @Nullable JsonNode id)
            throws IOException {
        String method = McpJson.string(message, "method");
        boolean response = !message.has("method") && (message.has("result") || message.has("error"));
        if (!"2.0".equals(McpJson.string(message, "jsonrpc"))
                || (method == null && !response)
                || (id == null && message.has("id") && !response)
                || (message.hasNonNull("params") && !message.path("params").isObject())) {
            throw new RpcException(RpcException.INVALID_REQUEST, "This is not a JSON-RPC 2.0 message.");
        }
        ObjectNode params = McpJson.shallowCopy(message.path("params"));
        if (method == null || id == null) {
            receive(caller, server, http, message);
            http.respond(202, Map.of()).flush();
            return;
        }
        Map<String, String> headers = Map.of();
        Session session;
        if (isModern(http, method, params)) {
            ModernRequests.check(http, method, params);
            // The bridge's client speaks stdio, which has no such headers.
            if (method.equals("tools/call") && http.header(CONNECTION) == null) {
                directory.find(caller, server).tools().stream()
                        .filter(tool -> tool.path("name").equals(params.path("name")))
                        .forEach(tool -> ModernRequests.checkArguments(
                                http, tool.path("inputSchema"), params.path("arguments")));
            }
            session = null;
        } else if (method.equals("initialize")) {
            directory.find(caller, server);
            session = new Session(owner(caller, server), params);
            sessions.put(session.id, session);
            headers = Map.of(SESSION, session.id);
        } else {
            session = session(caller, server, http);
        }
        String isolation = http.header(ISOLATION);
        McpRequest request = new McpRequest(
                caller,
                server,
                session,
                connection(http, session),
                isolation == null ? List.of() : Isolation.parseList(isolation),
                id,
                method,
                params);
        relay(calls.open(request), http, headers);
    }

    private static boolean isModern(HttpCall http, String method, ObjectNode params) {
        return params.path("_meta").has(Protocol.VERSION)
                || (Protocol.MODERN.equals(http.header("MCP-Protocol-Version")) && !method.equals("initialize"));
    }

    /** Receives a notification or a response, neither of which gets an answer. */
    private void receive(Principal caller, @Nullable String server, HttpCall http, ObjectNode message) {
        Session session = http.header(SESSION) == null ? null : session(caller, server, http);
        String connection = connection(http, session);
        if (session != null && !message.has("method")) {
            session.answer(message);
        } else if ("notifications/cancelled".equals(McpJson.string(message, "method")) && !connection.isEmpty()) {
            JsonNode id = message.path("params").path("requestId");
            calls.cancel(
                    caller,
                    open -> open.connection().equals(connection) && open.id().equals(id));
        }
    }

    private void manageSession(Principal caller, @Nullable String server, HttpCall http) throws IOException {
        if (http.header(SESSION) == null) {
            http.respond(405, Map.of("Allow", "POST")).flush();
            return;
        }
        Session session = session(caller, server, http);
        if (http.method().equals("DELETE")) {
            sessions.invalidate(session.id);
            calls.cancel(caller, open -> session.equals(open.session()));
            http.respond(200, Map.of()).flush();
            return;
        }
        OpenCall watch = calls.open(new McpRequest(
                caller,
                server,
                session,
                session.id,
                List.of(),
                NullNode.getInstance(),
                Methods.LISTEN,
                McpJson.object()));
        stream(watch, null, http, Map.of());
    }

    private Session session(Principal caller, @Nullable String server, HttpCall http) {
        String version = http.header("MCP-Protocol-Version");
        if (version != null && !Protocol.LEGACY.contains(version)) {
            throw ModernRequests.unsupported(version);
        }
        String id = http.header(SESSION);
        if (id == null) {
            throw new RpcException(
                    RpcException.INVALID_REQUEST,
                    "Send initialize first, or give each request the _meta of version " + Protocol.MODERN + ".");
        }
        Session session = sessions.getIfPresent(id);
        if (session == null || !session.owner.equals(owner(caller, server))) {
            throw Errors.notFound("This session has ended. Send initialize again.");
        }
        return session;
    }

    private static String owner(Principal caller, @Nullable String server) {
        return caller.id() + "/" + Objects.requireNonNullElse(server, "");
    }

    private static String connection(HttpCall http, @Nullable Session session) {
        String named = http.header(CONNECTION);
        return named != null ? named : session != null ? session.id : "";
    }

    /** Answers with plain JSON if the response is the first message and comes soon, and otherwise with a stream. */
    private static void relay(OpenCall call, HttpCall http, Map<String, String> headers) throws IOException {
        ObjectNode first = next(call);
        if (first == null || first.has("method") || call.isCancelled()) {
            stream(call, first, http, headers);
            return;
        }
        int code = call.request().modern() ? first.at("/error/code").asInt(0) : 0;
        int status = switch (code) {
            case RpcException.METHOD_NOT_FOUND -> 404;
            case RpcException.MISSING_CAPABILITY -> 400;
            default -> 200;
        };
        reply(http, status, headers, first);
    }

    private static void stream(OpenCall call, @Nullable ObjectNode first, HttpCall http, Map<String, String> headers)
            throws IOException {
        Map<String, String> all = new HashMap<>(headers);
        all.putAll(Map.of("Content-Type", "text/event-stream", "Cache-Control", "no-store", "X-Accel-Buffering", "no"));
        try {
            OutputStream out = http.respond(200, all);
            for (ObjectNode message = first; !call.isCancelled(); message = next(call)) {
                boolean last = message != null && !message.has("method");
                if (message == null || message.path("id").isNull()) {
                    out.write(":\n\n".getBytes(UTF_8));
                } else {
                    out.write("event: message\ndata: ".getBytes(UTF_8));
                    out.write(McpJson.bytes(message));
                    out.write("\n\n".getBytes(UTF_8));
                }
                out.flush();
                if (last) {
                    return;
                }
            }
        } catch (IOException clientLeft) {
            call.cancel();
        }
    }

    private static @Nullable ObjectNode next(OpenCall call) {
        try {
            return call.next(KEEP_ALIVE);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            call.cancel();
            return null;
        }
    }

    private static void reply(HttpCall http, int status, Map<String, String> headers, ObjectNode message)
            throws IOException {
        byte[] body = McpJson.bytes(message);
        Map<String, String> all = new HashMap<>(headers);
        all.putAll(Map.of("Content-Type", "application/json", "Content-Length", String.valueOf(body.length)));
        OutputStream out = http.respond(status, all);
        out.write(body);
        out.flush();
    }
}
