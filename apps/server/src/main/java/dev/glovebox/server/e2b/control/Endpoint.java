package dev.glovebox.server.e2b.control;

import dev.glovebox.api.Principal;
import dev.glovebox.client.wire.Json;
import dev.glovebox.client.wire.Wire;
import io.javalin.http.Context;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** One control route. */
public final class Endpoint {
    /** Gives the JSON to answer with, or null for 204. */
    interface Answer {
        @Nullable
        Object answer(ControlCall call) throws IOException;
    }

    private final String method;
    private final String path;
    private final String summary;
    private final Answer answer;

    Endpoint(String method, String path, String summary, Answer answer) {
        this.method = method;
        this.path = path;
        this.summary = summary;
        this.answer = answer;
    }

    public String method() {
        return method;
    }

    public String path() {
        return path;
    }

    public String summary() {
        return summary;
    }

    /** Answers a caller whose key has been checked. */
    public void serve(Context context, Principal caller) throws IOException {
        Object value = answer.answer(new ControlCall(context, caller));
        if (value == null) {
            context.status(204);
        } else {
            context.contentType(Wire.JSON).result(Json.writeRequest(value));
        }
    }
}
