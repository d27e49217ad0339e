package dev.glovebox.server.e2b;

import dev.glovebox.server.e2b.control.Endpoint;
import dev.glovebox.server.http.Access;
import dev.glovebox.server.http.Route;
import dev.glovebox.server.http.Routes;

/** Puts E2B's API on the daemon's port. */
public final class E2bRoutes {
    private E2bRoutes() {}

    public static void declare(Routes routes, E2bApi e2b) {
        routes.inFront(e2b.traffic());
        for (Endpoint endpoint : e2b.endpoints()) {
            Route route =
                    routes.anywhere(endpoint.method(), endpoint.path(), Access.AGENT, "E2B: " + endpoint.summary());
            route.failure = E2bApi::failure;
            route.raw(call -> endpoint.serve(call.context(), call.caller()));
        }
    }
}
