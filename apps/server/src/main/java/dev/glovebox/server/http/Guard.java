package dev.glovebox.server.http;

import dev.glovebox.api.Principal;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.Json;
import io.javalin.http.Context;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.jspecify.annotations.Nullable;

/** Decides whether a request may reach its route. */
public record Guard(Function<String, Principal> keys, Permits permits) {
    private static final Pattern LOOPBACK_HOST =
            Pattern.compile("(?i)(?:localhost|127(?:\\.\\d{1,3}){3}|\\[::1])(?::\\d{1,5})?");
    private static final Pattern BAD_ESCAPE = Pattern.compile("%(?!\\p{XDigit}{2})");
    private static final String BEARER = "Bearer ";

    RouteCall admit(Route route, Context context) {
        checkSource(context);
        String key = route.access == Access.OPEN ? null : key(context);
        Principal caller = key == null ? null : keys.apply(key);
        if (caller != null && !route.access.admits(caller.role())) {
            throw Errors.forbidden("A key with the role %s may not do this: %s. Ask the person who runs Glovebox."
                    .formatted(Json.name(caller.role()), route.summary));
        }
        if (BAD_ESCAPE
                .matcher(Objects.requireNonNullElse(context.queryString(), ""))
                .find()) {
            // The query parser would silently drop such a value.
            throw Errors.invalid("The query holds a % that starts no escape. Write it as %25.");
        }
        for (String name : context.queryParamMap().keySet()) {
            if (!route.anyQuery && !route.queries.containsKey(name)) {
                throw Errors.invalid(
                        "'%s' is not a query parameter of this route, which takes %s.",
                        SafeText.line(name), route.queries.isEmpty() ? "none" : route.queries.keySet());
            }
        }
        EndPoint connection = Connections.of(context);
        return new RouteCall(
                context,
                caller,
                key == null || caller == null
                        ? permits.anonymous(connection)
                        : permits.admit(caller, connection, () -> {
                            var _ = keys.apply(key);
                        }));
    }

    /** Refuses web pages of other origins, and pages whose host name has been pointed at loopback. */
    private static void checkSource(Context context) {
        String host = Objects.requireNonNullElse(context.header("Host"), "");
        boolean tls = context.req().isSecure();
        requireTlsOrLoopback(tls, LOOPBACK_HOST.matcher(host).matches());
        String origin = context.header("Origin");
        if (origin != null && !origin.equalsIgnoreCase((tls ? "https://" : "http://") + host)) {
            throw Errors.forbidden("Pages of other origins may not call the daemon.");
        }
    }

    /**
     * Refuses a plain request whose host name is not a loopback one, so that a web page cannot get in by pointing its
     * own name at loopback. With TLS the certificate settles which names lead here.
     */
    public static void requireTlsOrLoopback(boolean tls, boolean loopbackName) {
        if (!tls && !loopbackName) {
            throw Errors.forbidden("Without TLS the daemon answers only to localhost, 127.0.0.1 and [::1].");
        }
    }

    public static String key(Context context) {
        return key(context::header);
    }

    /** Who holds the key in a request's headers. */
    Principal holder(Request request) {
        return keys.apply(key(request.getHeaders()::get));
    }

    private static String key(Function<String, @Nullable String> headers) {
        String authorization = headers.apply("Authorization");
        String key = headers.apply("X-API-Key"); // This header wins: older E2B clients send a bearer token beside it.
        if (key == null && authorization != null && authorization.regionMatches(true, 0, BEARER, 0, BEARER.length())) {
            return authorization.substring(BEARER.length()).strip();
        }
        if (key == null) {
            throw Errors.unauthenticated("This needs a key. Send it in the header 'Authorization: Bearer KEY'.");
        }
        return key;
    }
}
