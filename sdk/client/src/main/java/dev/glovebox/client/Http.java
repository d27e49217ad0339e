package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.Wire;
import java.io.IOException;
import java.net.Socket;
import java.net.URLEncoder;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.io.DefaultBHttpClientConnection;
import org.jspecify.annotations.Nullable;

/**
 * Calls to one daemon, over blocking sockets that are kept for the next call. Nothing is ever retried.
 *
 * <p>The JDK's clients do not fit: one is slow to start and holds up the JVM's exit, the other cannot drop a response
 * that a thread is reading, and neither lets the peer be checked before the key is sent.
 */
final class Http implements AutoCloseable {
    private static final int MOST_IDLE = 8;
    private static final long FRESH_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(15);

    private record Idle(DefaultBHttpClientConnection connection, long since) {}

    final Endpoint endpoint;

    @GuardedBy("this")
    private final Deque<Idle> idle = new ArrayDeque<>();

    Http(Endpoint endpoint) {
        this.endpoint = endpoint;
    }

    /** Starts a call. Each {@code {}} in the path, which is below {@code /api/v1}, takes one argument. */
    ApiRequest get(String path, Object... arguments) {
        return request("GET", path, arguments);
    }

    ApiRequest post(String path, Object... arguments) {
        return request("POST", path, arguments);
    }

    ApiRequest put(String path, Object... arguments) {
        return request("PUT", path, arguments);
    }

    ApiRequest delete(String path, Object... arguments) {
        return request("DELETE", path, arguments);
    }

    /** Starts a call to a route that speaks another protocol, by its whole path. */
    ApiRequest outsideApi(String method, String path) {
        return new ApiRequest(this, method, new StringBuilder(endpoint.prefix()).append(path));
    }

    private ApiRequest request(String method, String path, Object[] arguments) {
        var target = new StringBuilder(endpoint.prefix()).append(Wire.ROOT);
        int done = 0;
        for (Object argument : arguments) {
            String name = argument.toString();
            if (name.isBlank()
                    || name.equals(".")
                    || name.equals("..")
                    || !SafeText.line(name).equals(name)) {
                throw Errors.invalid("'%s' is not an id or a name.", SafeText.line(name));
            }
            int gap = path.indexOf("{}", done);
            target.append(path, done, gap).append(encode(name));
            done = gap + 2;
        }
        return new ApiRequest(this, method, target.append(path, done, path.length()));
    }

    static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    DefaultBHttpClientConnection acquire() throws IOException {
        for (Idle kept = takeIdle(); kept != null; kept = takeIdle()) {
            long age = System.nanoTime() - kept.since;
            if (age < FRESH_NANOS || (age < IDLE_NANOS && !kept.connection.isStale())) {
                return kept.connection;
            }
            drop(kept.connection);
        }
        Socket socket = endpoint.connect();
        socket.setTcpNoDelay(true);
        socket.setKeepAlive(true);
        var connection = new DefaultBHttpClientConnection(Http1Config.custom()
                .setBufferSize(ApiRequest.CHUNK)
                .setChunkSizeHint(ApiRequest.CHUNK)
                .build());
        connection.bind(socket);
        return connection;
    }

    private synchronized @Nullable Idle takeIdle() {
        return idle.pollFirst();
    }

    synchronized void release(DefaultBHttpClientConnection connection) {
        idle.addFirst(new Idle(connection, System.nanoTime()));
        if (idle.size() > MOST_IDLE) {
            drop(idle.removeLast().connection);
        }
    }

    /** Closes at once, also while another thread reads or writes. */
    static void drop(DefaultBHttpClientConnection connection) {
        connection.close(org.apache.hc.core5.io.CloseMode.IMMEDIATE);
    }

    static GloveboxException lost(@Nullable Throwable cause) {
        String advice = cause instanceof HttpException
                ? "The answer is not HTTP. Check whether the URL should start with https://."
                : "The connection to the daemon broke before the answer was whole. Its log may say why.";
        return new GloveboxException(ErrorCode.DAEMON_UNREACHABLE, advice, cause);
    }

    @Override
    public synchronized void close() {
        while (!idle.isEmpty()) {
            drop(idle.removeFirst().connection);
        }
    }
}
