package dev.glovebox.server.http;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Progress;
import dev.glovebox.client.wire.Wire;
import java.io.IOException;
import java.io.OutputStream;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One route: who may call it, what it takes and what it gives. A declaration ends with one of the methods that take a
 * handler.
 */
public final class Route {
    /** Makes a result. */
    public interface Answer<T> {
        T answer(RouteCall call) throws IOException;
    }

    /** Makes a result, and reports progress meanwhile. */
    public interface SlowAnswer<T> {
        T answer(RouteCall call, Progress progress) throws IOException;
    }

    /** Has no result, or answers by itself. */
    public interface Action {
        void act(RouteCall call) throws IOException;
    }

    /** Writes a streamed answer. */
    public interface Writer<S> {
        void write(RouteCall call, S sink) throws IOException;
    }

    /** The shape of a body. It has a type if it is JSON, and events if it may be a stream of them. */
    record Shape(String mediaType, @Nullable Class<?> type, boolean list, Map<String, Class<?>> events) {}

    public final String method;
    public final String path;
    public final Access access;
    public final String summary;
    final Map<String, String> queries = new LinkedHashMap<>();
    final Set<String> requiredQueries = new HashSet<>();

    @Nullable
    Shape request;

    @Nullable
    Shape response;

    boolean anyQuery;

    Function<GloveboxException, Object> failure = Wire.Failure::of;

    Action handler = call -> {
        throw new IllegalStateException("The route has no handler.");
    };

    Route(String method, String path, Access access, String summary) {
        this.method = method;
        this.path = path;
        this.access = access;
        this.summary = summary;
    }

    /** Whether its request or its answer can be a stream, which lasts for as long as a caller or a guest likes. */
    public boolean mayStream() {
        return anyQuery
                || (request != null && request.type == null)
                || (response != null && (response.type == null || !response.events.isEmpty()));
    }

    /** Takes a query parameter. Parameters that are not declared are refused. */
    public Route query(String name, String meaning) {
        queries.put(name, meaning);
        return this;
    }

    public Route requiredQuery(String name, String meaning) {
        requiredQueries.add(name);
        return query(name, meaning);
    }

    /** Writes this route's errors in another shape than Glovebox's own. */
    public Route failsAs(Function<GloveboxException, Object> toJson) {
        failure = toJson;
        return this;
    }

    /** Takes a JSON body. */
    public Route body(Class<? extends Record> type) {
        request = new Shape(Wire.JSON, type, false, Map.of());
        return this;
    }

    /** Takes a stream of bytes, of any length. */
    public Route upload(String mediaType) {
        request = new Shape(mediaType, null, false, Map.of());
        return this;
    }

    public <T> void returns(Class<T> type, Answer<T> answer) {
        response = new Shape(Wire.JSON, type, false, Map.of());
        handler = call -> call.reply(answer.answer(call));
    }

    public <T> void returnsList(Class<T> type, Answer<List<T>> answer) {
        response = new Shape(Wire.JSON, type, true, Map.of());
        handler = call -> call.reply(answer.answer(call));
    }

    public void returnsNothing(Action action) {
        handler = call -> {
            action.act(call);
            call.context().status(204);
        };
    }

    /**
     * Streams bytes. An error before the first byte is an ordinary HTTP error. A later one is the last frame for a
     * caller that asked for frames, and otherwise cuts the connection.
     */
    public void returnsBytes(String mediaType, Writer<OutputStream> writer) {
        response = new Shape(mediaType, null, false, Map.of());
        handler = call -> {
            var body = new ResponseStream(call.context(), mediaType);
            try {
                writer.write(call, body);
                body.finish();
            } catch (RuntimeException e) {
                body.fail(e);
            }
        };
    }

    /** Gives plain JSON, or {@code progress} events and then a {@code result} to a caller that accepts events. */
    public <T> void returnsWithProgress(Class<T> type, SlowAnswer<T> answer) {
        response = new Shape(Wire.JSON, type, false, Map.of("progress", String.class, "result", type));
        handler = call -> {
            if (call.acceptsEvents()) {
                EventStream.run(call, (_, events) -> events.send("result", answer.answer(call, events.progress())));
            } else {
                call.reply(answer.answer(call, Progress.NONE));
            }
        };
    }

    /** Gives a stream of these events, by name. */
    public void streams(Map<String, Class<?>> events, Writer<EventStream> writer) {
        response = new Shape(Wire.EVENTS, null, false, events);
        handler = call -> EventStream.run(call, writer);
    }

    /** Leaves the query, the body and the answer to the action, for routes that speak another protocol. */
    public void raw(Action action) {
        anyQuery = true;
        handler = action;
    }
}
