package dev.glovebox.server.e2b.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.Json;
import dev.glovebox.client.wire.Wire;
import dev.glovebox.server.http.Connections;
import dev.glovebox.server.http.JsonAnswer;
import dev.glovebox.server.http.Permit;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.jspecify.annotations.Nullable;

/** One request that is addressed to a sandbox, and its answer. */
public final class SandboxExchange implements AutoCloseable {
    public final Request request;
    public final Response response;
    public final InputStream body;

    /** Each write is sent at once. Closing the stream marks the answer as complete. */
    public final OutputStream out;

    private @Nullable Permit permit;

    public SandboxExchange(Request request, Response response) {
        this.request = request;
        this.response = response;
        this.body = Content.Source.asInputStream(request);
        this.out = Content.Sink.asOutputStream(response);
    }

    /** Takes over the permit, once the request's token has been accepted. */
    public void admit(Permit granted) {
        permit = granted;
    }

    public Permit permit() {
        return Objects.requireNonNull(permit, "The request has not been admitted.");
    }

    @Override
    public void close() {
        if (permit != null) {
            permit.close();
        }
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
            return Request.extractQueryParameters(request, UTF_8).getValue(name);
        } catch (RuntimeException e) {
            throw Errors.invalid("The query is not URL-encoded UTF-8.");
        }
    }

    public <T extends Record> T json(Class<T> type) throws IOException {
        return Json.readUntrusted(E2bBodies.LIMIT.readJson(body, permit()), type);
    }

    public EndPoint connection() {
        return Connections.of(request);
    }

    public void begin(int status, String mediaType) {
        response.setStatus(status);
        Wire.adviseRetry(status, response.getHeaders()::put);
        response.getHeaders()
                .put("Content-Type", mediaType)
                .put("Cache-Control", "no-store")
                .put("X-Content-Type-Options", "nosniff");
    }

    public void reply(Object value) throws IOException {
        var json = new JsonAnswer(value, false, permit().charge());
        begin(200, Wire.JSON);
        response.getHeaders().put("Content-Length", json.length());
        json.writeTo(out);
    }

    /** For a short error, which may come before the request is admitted. */
    public void reply(int status, Object error) throws IOException {
        reply(status, Wire.JSON, Json.writeRequest(error));
    }

    public void reply(int status, String mediaType, byte[] bytes) throws IOException {
        begin(status, mediaType);
        response.getHeaders().put("Content-Length", bytes.length);
        Content.Sink.write(response, true, ByteBuffer.wrap(bytes));
    }

    public GloveboxException noRoute() {
        return Errors.notFound("A sandbox has no route %s on this port.".formatted(SafeText.line(route())));
    }
}
