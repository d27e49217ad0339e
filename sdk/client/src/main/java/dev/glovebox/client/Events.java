package dev.glovebox.client;

import dev.glovebox.api.Progress;
import dev.glovebox.client.wire.Json;
import dev.glovebox.client.wire.Wire;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/** A stream of events, each an object with one field whose name says what it is. */
final class Events implements AutoCloseable {
    private final ResponseBody body;
    private final JsonParser in;
    private boolean unread;

    Events(ResponseBody body) {
        this.body = body;
        this.in = Json.parser(body);
    }

    /** Waits for an event and gives its name, or null at the end. An {@code error} event is thrown. */
    @Nullable
    String next() {
        try {
            if (unread) {
                in.skipChildren();
            }
            JsonToken token = in.nextToken();
            while (token != null && token != JsonToken.PROPERTY_NAME) {
                token = in.nextToken();
            }
            if (token == null) {
                return null;
            }
            String name = in.currentName();
            in.nextToken();
            unread = true;
            if (name.equals("error")) {
                throw value(Wire.Failure.class).toException();
            }
            return name;
        } catch (JacksonException e) {
            throw Http.lost(e);
        }
    }

    /** Like {@link #next}, where the stream may not end yet. */
    String expect() {
        String name = next();
        if (name == null) {
            throw Http.lost(null);
        }
        return name;
    }

    /** The value of the event that was last named. */
    <T> T value(Class<T> type) {
        try {
            unread = false;
            return Json.read(in, type);
        } catch (JacksonException e) {
            throw Http.lost(e);
        }
    }

    /** Reads up to the {@code result} event. */
    <T> T result(Class<T> type, Progress progress) {
        for (String name = expect(); !name.equals("result"); name = expect()) {
            if (name.equals("progress")) {
                progress.step(value(String.class));
            }
        }
        return value(type);
    }

    /** Safe to call from another thread than the reader's. */
    @Override
    public void close() {
        body.close();
    }
}
