package dev.glovebox.mcp.gateway;

import dev.glovebox.api.Command;
import dev.glovebox.api.Durations;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.mcp.protocol.Call;
import dev.glovebox.mcp.protocol.Futures;
import dev.glovebox.mcp.protocol.Json;
import dev.glovebox.mcp.protocol.Messages;
import dev.glovebox.mcp.protocol.Protocol;
import dev.glovebox.mcp.protocol.RpcException;
import dev.glovebox.policy.mcp.Manifest;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** Our client of one running server, in whichever era the server speaks. */
final class Upstream implements Connection.Listener, AutoCloseable {
    private static final List<String> FEATURES = List.of("prompts", "resources", "completions", "logging");
    private static final int MAX_PAGES = 100;
    private static final int MAX_DEFINITIONS = 4 << 20;
    private static final int MAX_ROUNDS = 20;
    private static final int MAX_SERVER_REQUESTS = 1000;
    private static final Duration GRACE = Duration.ofSeconds(10);

    /**
     * What the handshake settled, which is all that a copy of the server needs to go on.
     *
     * @param nextId the first request id that the server has not seen
     */
    record Handshake(
            boolean modern, JsonNode capabilities, @Nullable String instructions, long nextId) {
        List<String> features() {
            return FEATURES.stream().filter(capabilities::has).toList();
        }
    }

    /** A legacy server's form, which the thread of a call carries to the client. */
    private record Form(JsonNode id, ObjectNode params) {}

    private record Active(Call call, BlockingQueue<Form> forms, AtomicReference<CompletableFuture<Void>> bell) {}

    private final Manifest manifest;
    private final Questions questions;
    private final Connection connection;
    private final AtomicLong ids = new AtomicLong(1);
    private final AtomicInteger serverRequests = new AtomicInteger();
    private final NavigableMap<Long, Active> active = new ConcurrentSkipListMap<>();
    private volatile Handshake handshake = new Handshake(false, Json.object(), null, 1);
    private volatile boolean changed;
    private volatile Runnable onChange = () -> {};

    Upstream(Manifest manifest, List<VolumeMount> mounts, Command command) {
        this.manifest = manifest;
        this.questions = new Questions(manifest, mounts);
        this.connection = new Connection(manifest.name(), command, this);
    }

    /** Takes over a copy of a server that has shaken hands. */
    void resume(Handshake done) {
        handshake = done;
        ids.set(done.nextId());
        connection.start();
    }

    /** Tries the legacy handshake first: a modern server answers it with an error, while old ones may not answer at all. */
    void shakeHands(Duration limit) {
        connection.start();
        ObjectNode hello = Json.object().put("protocolVersion", Protocol.LEGACY.getFirst());
        hello.set("clientInfo", Protocol.identity()).set("capabilities", questions.capabilities());
        try {
            ObjectNode answer = ask("initialize", hello, limit);
            String version = answer.path("protocolVersion").asString("");
            if (!Protocol.LEGACY.contains(version)) {
                throw connection.fault("speaks the unknown protocol version '%s'".formatted(Messages.brief(version)));
            }
            handshake = new Handshake(false, answer.path("capabilities"), Json.string(answer, "instructions"), 0);
            connection.send(Messages.notification("notifications/initialized", Json.object()));
        } catch (RpcException notLegacy) {
            discover(limit, notLegacy);
        }
    }

    private void discover(Duration limit, RpcException notLegacy) {
        handshake = new Handshake(true, Json.object(), null, 0);
        try {
            ObjectNode answer = ask("server/discover", Json.object(), limit);
            handshake = new Handshake(true, answer.path("capabilities"), Json.string(answer, "instructions"), 0);
        } catch (RpcException e) {
            throw connection.fault("refused both handshakes (%s; %s)"
                    .formatted(Messages.brief(notLegacy.getMessage()), Messages.brief(e.getMessage())));
        }
        ObjectNode listen = Json.object();
        listen.putObject("notifications").put("toolsListChanged", true).put("promptsListChanged", true);
        connection.send(Messages.request(ids.getAndIncrement(), "subscriptions/listen", stamped(listen, null)));
    }

    Handshake handshake() {
        return new Handshake(handshake.modern(), handshake.capabilities(), handshake.instructions(), ids.get());
    }

    /** Whether the server has said that its lists changed since they were last read. */
    boolean hasChanged() {
        return changed;
    }

    void onChange(Runnable action) {
        onChange = action;
    }

    boolean isOpen() {
        return connection.isOpen();
    }

    /** Reads every page of the tools and prompts. Some servers add to them just after the handshake, so it reads on. */
    Definitions definitions(Duration limit) {
        for (int attempt = 1; ; attempt++) {
            changed = false;
            Map<String, JsonNode> parts = new LinkedHashMap<>();
            if (handshake.instructions() != null) {
                parts.put(Definitions.INSTRUCTIONS, StringNode.valueOf(handshake.instructions()));
            }
            list("tools", Definitions.TOOL, parts, limit);
            if (handshake.capabilities().has("prompts")) {
                list("prompts", Definitions.PROMPT, parts, limit);
            }
            if (!changed || attempt == 3) {
                return new Definitions(parts);
            }
        }
    }

    private void list(String what, String kind, Map<String, JsonNode> parts, Duration limit) {
        ObjectNode params = Json.object();
        long size = 0;
        for (int page = 0; page < MAX_PAGES && size <= MAX_DEFINITIONS; page++) {
            ObjectNode result;
            try {
                result = ask(what + "/list", params, limit);
            } catch (RpcException e) {
                if (e.code() == RpcException.METHOD_NOT_FOUND) {
                    return;
                }
                throw connection.fault("could not list its %s (%s)".formatted(what, Messages.brief(e.getMessage())));
            }
            for (JsonNode definition : result.path(what)) {
                String name = Json.string(definition, "name");
                if (name == null || name.length() > 128 || parts.put(kind + name, definition) != null) {
                    throw connection.fault("lists %s whose names are missing, too long or repeated".formatted(what));
                }
            }
            size += Json.bytes(result).length;
            String cursor = Json.string(result, "nextCursor");
            if (cursor == null && size <= MAX_DEFINITIONS) {
                return;
            }
            params = Json.object().put("cursor", cursor);
        }
        throw connection.fault(
                "lists more than %d pages or %s of %s".formatted(MAX_PAGES, Sizes.format(MAX_DEFINITIONS), what));
    }

    private ObjectNode ask(String method, ObjectNode params, Duration limit) {
        try {
            return checked(
                    Futures.await(connection.request(ids.getAndIncrement(), method, stamped(params, null)), limit));
        } catch (TimeoutException e) {
            throw connection.abandon("did not answer %s within %s".formatted(method, Durations.format(limit)));
        }
    }

    /** Settles what the eras read differently. An empty cursor is a cursor only in the modern one. */
    private ObjectNode checked(ObjectNode result) {
        if (!handshake.modern()) {
            return "".equals(Json.string(result, "nextCursor")) ? result.without("nextCursor") : result;
        }
        String type = Json.string(result, "resultType");
        if (type != null && !type.equals("complete") && !type.equals("input_required")) {
            throw connection.fault("gave a result of the unknown type '%s'".formatted(Messages.brief(type)));
        }
        return result;
    }

    /** Makes a client's request. The call is how the server's questions reach the client. */
    ObjectNode call(String method, ObjectNode params, Call call) {
        ObjectNode sent = Json.shallowCopy(params);
        if (!handshake.modern() || !manifest.elicitation()) {
            sent.remove("inputResponses");
        }
        for (int round = 0; round < MAX_ROUNDS; round++) {
            ObjectNode result = checked(exchange(method, sent, call));
            if (!handshake.modern() || !"input_required".equals(Json.string(result, "resultType"))) {
                return result.remove(List.of("resultType", "ttlMs", "cacheScope"));
            }
            sent = Json.shallowCopy(params).set("inputResponses", questions.answer(result.path("inputRequests"), call));
            if (result.hasNonNull("requestState")) {
                sent.set("requestState", result.get("requestState"));
            }
        }
        throw connection.fault("asked for input more than %d times in one call".formatted(MAX_ROUNDS));
    }

    private ObjectNode exchange(String method, ObjectNode params, Call call) {
        long id = ids.getAndIncrement();
        ObjectNode sent = stamped(params, call);
        if (call.wantsProgress()) {
            sent.withObjectProperty("_meta").put("progressToken", id);
        }
        Active state = new Active(
                call, new ArrayBlockingQueue<>(MAX_ROUNDS), new AtomicReference<>(new CompletableFuture<>()));
        active.put(id, state);
        serverRequests.set(0);
        CompletableFuture<ObjectNode> result = connection.request(id, method, sent);
        try {
            for (int round = 0; round < MAX_ROUNDS && !result.isDone(); round++) {
                call.await(CompletableFuture.anyOf(result, state.bell().get()), manifest.timeout());
                state.bell().set(new CompletableFuture<>());
                for (Form form = state.forms().poll();
                        form != null;
                        form = state.forms().poll()) {
                    connection.send(questions.relay(form.id(), form.params(), call));
                }
            }
            return call.await(result, manifest.timeout());
        } catch (TimeoutException e) {
            throw connection.abandon("did not answer within %s (the manifest's limits.timeout)"
                    .formatted(Durations.format(manifest.timeout())));
        } finally {
            active.remove(id);
            if (!result.isDone()) {
                cancel(id);
            }
        }
    }

    /** A cancelled request gets no answer, so a ping shows whether the server has read the notice or is stuck. */
    private void cancel(long id) {
        connection.forget(id);
        connection.send(
                Messages.notification("notifications/cancelled", Json.object().put("requestId", id)));
        Thread.startVirtualThread(() -> {
            try {
                ask(handshake.modern() ? "server/discover" : "ping", Json.object(), GRACE);
            } catch (RpcException | ServerFault e) {
                // An error shows life too, and a fault has closed the connection.
            }
        });
    }

    /** The client's own metadata never reaches the server. */
    private ObjectNode stamped(ObjectNode params, @Nullable Call call) {
        ObjectNode sent = Json.shallowCopy(params);
        if (handshake.modern()) {
            ObjectNode meta = sent.putObject("_meta").put(Protocol.VERSION, Protocol.MODERN);
            meta.set(Protocol.CLIENT_INFO, Protocol.identity());
            meta.set(
                    Protocol.CAPABILITIES, call == null || call.canElicit() ? questions.capabilities() : Json.object());
            if (call != null && call.logLevel() != null) {
                meta.put(Protocol.LOG_LEVEL, call.logLevel());
            }
        }
        return sent;
    }

    @Override
    public void notification(String method, ObjectNode params) {
        Map.Entry<Long, Active> latest = active.lastEntry();
        switch (method) {
            case "notifications/progress" -> {
                Active owner = active.get(params.path("progressToken").asLong(-1));
                if (owner != null && params.path("progress").isNumber()) {
                    owner.call().progress(params.retain("progress", "total", "message"));
                }
            }
            case "notifications/message" -> {
                if (latest != null && params.has("data")) {
                    latest.getValue().call().log(params.retain("level", "logger", "data"));
                }
            }
            case "notifications/tools/list_changed", "notifications/prompts/list_changed" -> {
                if (!changed) {
                    changed = true;
                    onChange.run();
                }
            }
            default -> {}
        }
    }

    @Override
    public void request(JsonNode id, String method, ObjectNode params) {
        Map.Entry<Long, Active> latest = active.lastEntry();
        if (serverRequests.incrementAndGet() > MAX_SERVER_REQUESTS) {
            throw new RpcException(RpcException.INVALID_REQUEST, "It is one of a flood of requests.");
        }
        if (method.equals(Questions.ELICIT)
                && latest != null
                && latest.getValue().forms().offer(new Form(id, params))) {
            Objects.requireNonNull(latest.getValue().bell().get()).complete(null);
        } else {
            connection.send(questions.reply(id, method));
        }
    }

    @Override
    public void close() {
        connection.close();
    }
}
