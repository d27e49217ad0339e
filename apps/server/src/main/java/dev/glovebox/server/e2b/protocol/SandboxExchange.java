package dev.glovebox.server.e2b.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.client.wire.Json;
import dev.glovebox.client.wire.Wire;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Fields;
import org.jspecify.annotations.Nullable;

/** One request that is addressed to a sandbox, and its answer. */
public final class SandboxExchange {
    private static final Duration LINGER = Duration.ofSeconds(5);

    public final Request request;
    public final Response response;
    public final InputStream body;

    /** Each write is sent at once. Closing it says that the answer is whole. */
    public final OutputStream out;

    private @Nullable Fields query;

    public SandboxExchange(Request request, Response response) {
        this.request = request;
        this.response = response;
        this.body = Content.Source.asInputStream(request);
        this.out = Content.Sink.asOutputStream(response);
    }

    /** Such as {@code GET /files}, with the path as it was sent. */
    public String route() {
        return request.getMethod() + " " + request.getHttpURI().getPath();
    }

    public @Nullable String header(String name) {
        return request.getHeaders().get(name);
    }

    public @Nullable String query(String name) {
        try {
            if (query == null) {
                query = Request.extractQueryParameters(request, UTF_8);
            }
            return query.getValue(name);
        } catch (RuntimeException e) {
            throw E2bError.invalid("The query is not URL-encoded UTF-8.");
        }
    }

    public <T extends Record> T json(Class<T> type) throws IOException {
        return Json.readUntrusted(E2bBodies.json(body), type);
    }

    public EndPoint connection() {
        return request.getConnectionMetaData().getConnection().getEndPoint();
    }

    public void begin(int status, String mediaType) {
        response.setStatus(status);
        Wire.adviseRetry(status, response.getHeaders()::put);
        response.getHeaders()
                .put("Content-Type", mediaType)
                .put("Cache-Control", "no-store")
                .put("X-Content-Type-Options", "nosniff");
    }

    public void reply(int status, Object json) throws IOException {
        reply(status, Wire.JSON, Json.writeRequest(json));
    }

    public void reply(int status, String mediaType, byte[] bytes) throws IOException {
        begin(status, mediaType);
        response.getHeaders().put("Content-Length", bytes.length);
        Content.Sink.write(response, true, ByteBuffer.wrap(bytes));
    }

    /** Closing on a caller that still sends would reset the connection, and the answer could be lost with it. */
    public void discardRest() throws IOException {
        connection().setIdleTimeout(LINGER.toMillis());
        byte[] sink = new byte[8192];
        long began = System.nanoTime();
        while (System.nanoTime() - began < LINGER.toNanos() && body.read(sink) >= 0) {}
    }

    public GloveboxException noRoute() {
        return new GloveboxException(
                ErrorCode.NOT_FOUND, "A sandbox has no route %s on this port.".formatted(SafeText.line(route())));
    }
}
