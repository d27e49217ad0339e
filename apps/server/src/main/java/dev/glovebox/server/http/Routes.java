package dev.glovebox.server.http;

import dev.glovebox.api.Principal;
import dev.glovebox.client.wire.Wire;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;

/** Every route of the daemon. Authentication, the OpenAPI document and the table of roles all come from this list. */
public final class Routes {
    /** A handler that is offered every request before the routes. It must authenticate the requests that it takes. */
    public abstract static class Front extends Handler.Wrapper {
        /** The key that would pay for a request that this handler takes, before its credential is checked. */
        protected abstract Optional<Principal> payer(Request request);
    }

    private final List<Route> routes = new ArrayList<>();
    private final List<Front> fronts = new ArrayList<>();

    /** Declares a route below {@code /api/v1}. */
    public Route get(String path, Access access, String summary) {
        return anywhere("GET", Wire.ROOT + path, access, summary);
    }

    public Route post(String path, Access access, String summary) {
        return anywhere("POST", Wire.ROOT + path, access, summary);
    }

    public Route put(String path, Access access, String summary) {
        return anywhere("PUT", Wire.ROOT + path, access, summary);
    }

    public Route delete(String path, Access access, String summary) {
        return anywhere("DELETE", Wire.ROOT + path, access, summary);
    }

    /** Declares a route by its whole path. Routes outside {@code /api/v1} stay out of the OpenAPI document. */
    public Route anywhere(String method, String path, Access access, String summary) {
        var route = new Route(method, path, access, summary);
        routes.add(route);
        return route;
    }

    public void inFront(Front handler) {
        fronts.add(handler);
    }

    List<Front> fronts() {
        return Collections.unmodifiableList(fronts);
    }

    public List<Route> all() {
        return Collections.unmodifiableList(routes);
    }
}
