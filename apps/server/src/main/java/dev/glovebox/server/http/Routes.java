package dev.glovebox.server.http;

import dev.glovebox.client.wire.Wire;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.eclipse.jetty.server.Handler;

/** Every route of the daemon. Authentication, the OpenAPI document and the table of roles all come from this list. */
public final class Routes {
    private final List<Route> routes = new ArrayList<>();
    private final List<Handler.Wrapper> fronts = new ArrayList<>();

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

    /** Offers every request to this handler before the routes. The handler must authenticate the requests it takes. */
    public void inFront(Handler.Wrapper handler) {
        fronts.add(handler);
    }

    List<Handler.Wrapper> fronts() {
        return Collections.unmodifiableList(fronts);
    }

    public List<Route> all() {
        return Collections.unmodifiableList(routes);
    }
}
