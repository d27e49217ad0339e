package dev.glovebox.server;

import dev.glovebox.server.e2b.E2b;
import dev.glovebox.server.e2b.Endpoint;

/** Puts E2B's API on the daemon's port. */
final class E2bRoutes {
    private E2bRoutes() {}

    static void declare(Routes routes, E2b e2b) {
        routes.inFront(e2b.traffic());
        for (Endpoint endpoint : e2b.endpoints()) {
            Route route =
                    routes.anywhere(endpoint.method(), endpoint.path(), Access.AGENT, "E2B: " + endpoint.summary());
            route.failure = E2b::failure;
            route.raw(call -> endpoint.serve(call.context(), call.caller()));
        }
    }
}
