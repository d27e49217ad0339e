package dev.glovebox.server.http;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.Json;
import dev.glovebox.client.wire.Wire;
import io.javalin.http.Context;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.util.Callback;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns exceptions into answers. */
public final class Failures {
    private static final Logger LOG = LoggerFactory.getLogger(Failures.class);

    private Failures() {}

    /** What the caller may know of a failure. The details of an unexpected one go to the log alone. */
    public static GloveboxException explain(Exception failure) {
        if (failure instanceof GloveboxException known) {
            if (known.code().httpStatus() == 500) {
                LOG.error("A call failed", known);
            }
            return known;
        }
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof org.eclipse.jetty.io.QuietException) {
                return Errors.invalid("The request was cut short or is not valid HTTP. Send it again.");
            }
        }
        String reference = Ids.next();
        LOG.error("Unexpected failure {}", reference, failure);
        return new GloveboxException(
                ErrorCode.INTERNAL,
                "The daemon failed unexpectedly. Its log, logs/daemon.log in its home, has the details under %s."
                        .formatted(reference));
    }

    static void answer(Exception failure, Context context) {
        GloveboxException error = explain(failure);
        if (context.res().isCommitted()) {
            if (error.code().httpStatus() > 500) {
                LOG.warn("Cut the answer to {} {}: {}", context.method(), context.path(), error.getMessage());
            }
            Connections.cut(Connections.of(context));
            return;
        }
        int status = error.code().httpStatus();
        context.res().resetBuffer();
        context.status(status).contentType(Wire.JSON);
        Wire.adviseRetry(status, context::header);
        if (status == 401) {
            context.header("WWW-Authenticate", "Bearer");
        }
        try {
            Route route = context.attribute(WebServer.ROUTE);
            byte[] json = Json.write(route == null ? Wire.Failure.of(error) : route.failure.apply(error));
            context.res().setContentLength(json.length);
            context.res().getOutputStream().write(json);
            context.res().flushBuffer();
            if (context.req().getContentLengthLong() > 0 || context.header("Transfer-Encoding") != null) {
                Connections.discardRest(Connections.of(context), context.req().getInputStream());
            }
        } catch (IOException e) {
            Connections.of(context).close();
        }
    }

    /** Answers a request that the web server could not read, and so never handed to a route. */
    static boolean answerMalformed(Request request, Response response, Callback done) {
        String why = String.valueOf(request.getAttribute(ErrorHandler.ERROR_MESSAGE));
        GloveboxException error = switch (response.getStatus()) {
            case 414, 431 ->
                Errors.tooLarge("A request's line and headers may have %s together. Shorten them."
                        .formatted(Sizes.format(WebServer.LARGEST_HEAD)));
            default ->
                response.getStatus() < 500
                        ? Errors.invalid("The request is not valid HTTP: %s", SafeText.line(why))
                        : new GloveboxException(ErrorCode.INTERNAL, "The daemon could not take the request.");
        };
        response.getHeaders().put("Content-Type", Wire.JSON);
        response.write(true, ByteBuffer.wrap(Json.write(Wire.Failure.of(error))), done);
        return true;
    }
}
