package dev.glovebox.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Progress;
import dev.glovebox.client.wire.Json;
import dev.glovebox.client.wire.Wire;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;

/**
 * An answer of JSON lines, each an object with one field. The heartbeat is an empty line. A caller whose key has been
 * revoked or has expired counts as gone.
 */
public final class EventStream {
    private static final Duration HEARTBEAT = Duration.ofSeconds(1);
    private static final byte[] NEWLINE = {'\n'};

    private final HeartbeatStream stream;

    private EventStream(RouteCall call, ResponseStream out) {
        this.stream = new HeartbeatStream(out, call.permit(), HEARTBEAT, NEWLINE, () -> false, () -> {});
    }

    /** Runs a writer. Its failure is an ordinary HTTP error before the first line, and an {@code error} event after. */
    static void run(RouteCall call, Route.Writer<EventStream> writer) throws IOException {
        var out = new ResponseStream(call.context(), Wire.EVENTS);
        var events = new EventStream(call, out);
        call.permit().whenRefused(events::refuse);
        try {
            writer.write(call, events);
        } catch (IOException | RuntimeException e) {
            if (!events.stream.hasBegun()) {
                throw e;
            }
            if (!events.stream.isGone()) {
                events.send("error", Wire.Failure.of(Failures.explain(e)));
            }
        } finally {
            events.stream.close();
        }
        if (!events.stream.isGone()) {
            out.finish();
        }
    }

    public void send(String name, Object value) throws IOException {
        stream.send(Json.write(Map.of(name, value)), NEWLINE);
    }

    /** Starts the answer and its heartbeat without an event. */
    public void begin() throws IOException {
        stream.send(" ".repeat(3).getBytes(UTF_8), NEWLINE); // Parsers read four bytes to learn the encoding.
    }

    /** Sends {@code progress} events. The work goes on if the caller has gone. */
    public Progress progress() {
        return step -> {
            try {
                send("progress", step);
            } catch (IOException e) {
                // The write has marked the caller as gone.
            }
        };
    }

    /** Runs an action, once, when the caller turns out to have gone. Use it to wake a writer that waits. */
    public void whenGone(Runnable action) {
        stream.whenGone(action);
    }

    /** Waits until the caller has gone, or for this long. True if it has gone. */
    public boolean awaitGone(Duration longest) {
        return stream.awaitEnd(longest);
    }

    private void refuse(GloveboxException why) {
        try {
            if (stream.hasBegun()) {
                send("error", Wire.Failure.of(why));
            }
        } catch (IOException _) {
            // The answer has ended already.
        } finally {
            stream.markGone();
        }
    }
}
