package dev.glovebox.server.api;

import dev.glovebox.api.Duplex;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.Wire;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.Sandboxes;
import dev.glovebox.runtime.SshSessions;
import dev.glovebox.server.http.Access;
import dev.glovebox.server.http.EventStream;
import dev.glovebox.server.http.RouteCall;
import dev.glovebox.server.http.Routes;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * What a client that speaks SSH needs besides commands: a session, and connections to the guest's ports. As with a
 * command, a connection's output is one long answer and its input is separate calls, so both pass any reverse proxy.
 */
final class SshRoutes {
    private static final String SSH = "/sandboxes/{id}/ssh";
    private static final String FORWARDS = SSH + "/{session}/forwards";
    private static final Duration CHECK_EVERY = Duration.ofSeconds(1);
    private static final int CHUNK = 64 * 1024;

    private record Key(long session, long forward) {}

    private record Forward(Duplex guest, CompletableFuture<Boolean> inputEnded) {}

    private final Sandboxes sandboxes;
    private final SshSessions sessions;
    private final Map<Key, Forward> forwards = new ConcurrentHashMap<>();
    private final AtomicLong lastForward = new AtomicLong();

    SshRoutes(Sandboxes sandboxes, SshSessions sessions) {
        this.sandboxes = sandboxes;
        this.sessions = sessions;
    }

    void declare(Routes routes) {
        routes.post(SSH, Access.AGENT, "Hold an SSH session, which lasts as long as this connection")
                .streams(Map.of("session", Long.class), this::hold);
        routes.post(FORWARDS, Access.AGENT, "Connect to a port on the guest's loopback, and follow what it sends")
                .requiredQuery("port", "The guest's TCP port.")
                .streams(Map.of("forward", Long.class, "data", byte[].class, "eof", Boolean.class), this::forward);
        routes.post(FORWARDS + "/{forward}/input", Access.AGENT, "Write to a connection to a guest's port")
                .query("close", "true: end this direction after these bytes.")
                .upload(Wire.BYTES)
                .returnsNothing(this::feed);
    }

    /** A session's number is that of an audit record, which may be past an int. */
    static long number(String text) {
        if (!text.matches("[0-9]{1,18}")) {
            throw Errors.invalid("'%s' is not the number of an SSH session or a forward.", SafeText.line(text));
        }
        return Long.parseLong(text);
    }

    private void hold(RouteCall call, EventStream events) throws IOException {
        Sandbox sandbox = call.sandbox(sandboxes);
        try (SshSessions.Visit session = sessions.open(sandbox, call.context().ip())) {
            events.send("session", session.number());
            boolean gone;
            do {
                gone = events.awaitGone(CHECK_EVERY);
                session.check(); // Once more at the end, since a key that has ended counts as gone too.
            } while (!gone);
        }
    }

    private SshSessions.Visit session(RouteCall call) {
        return sessions.get(call.sandbox(sandboxes), number(call.path("session")));
    }

    private void forward(RouteCall call, EventStream events) throws IOException {
        SshSessions.Visit session = session(call);
        var key = new Key(session.number(), lastForward.incrementAndGet());
        var _ = call.requiredQuery("port");
        try (Duplex guest = session.forward(call.queryNumber("port", 0))) {
            var inputEnded = new CompletableFuture<Boolean>();
            forwards.put(key, new Forward(guest, inputEnded));
            events.whenGone(() -> {
                guest.close();
                inputEnded.complete(true);
            });
            events.send("forward", key.forward);
            InputStream output = guest.input();
            byte[] chunk = new byte[CHUNK];
            for (int count = read(output, chunk); count >= 0; count = read(output, chunk)) {
                events.send("data", Arrays.copyOf(chunk, count));
            }
            events.send("eof", true);
            inputEnded.join();
        } finally {
            forwards.remove(key);
        }
    }

    private static int read(InputStream guest, byte[] chunk) {
        try {
            return guest.read(chunk);
        } catch (IOException e) {
            throw broken(e);
        }
    }

    private void feed(RouteCall call) throws IOException {
        boolean close = call.flag("close");
        Forward forward = forwards.get(new Key(session(call).number(), number(call.path("forward"))));
        if (forward == null) {
            throw Errors.conflict("The connection to the guest's port has ended.");
        }
        InputStream body = call.upload();
        byte[] chunk = new byte[CHUNK];
        for (int count = body.read(chunk); count >= 0; count = body.read(chunk)) {
            try {
                forward.guest.output().write(chunk, 0, count);
            } catch (IOException e) {
                throw broken(e);
            }
        }
        if (close) {
            forward.guest.output().close();
            forward.inputEnded.complete(true);
        }
    }

    private static GloveboxException broken(IOException e) {
        return new GloveboxException(ErrorCode.CONFLICT, "The connection to the guest's port has ended.", e);
    }
}
