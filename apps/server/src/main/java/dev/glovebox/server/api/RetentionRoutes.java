package dev.glovebox.server.api;

import dev.glovebox.client.wire.Rights;
import dev.glovebox.ledger.Retention;
import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.server.http.Access;
import dev.glovebox.server.http.Routes;

/** How long audit records and snapshots are kept. */
final class RetentionRoutes {
    private RetentionRoutes() {}

    static void declare(Routes routes, GloveboxRuntime runtime) {
        declare(
                routes,
                "/audit/retention",
                Access.APPROVER,
                "audit records",
                runtime.ledger().retention());
        // Below /snapshots it could be a snapshot's name.
        declare(routes, "/snapshot-retention", Access.AGENT, "snapshots", runtime.snapshotRetention());
    }

    private static void declare(Routes routes, String path, Access readers, String things, Retention retention) {
        routes.get(path, readers, "Read how long %s are kept".formatted(things))
                .returns(
                        Rights.Retention.class,
                        _ -> new Rights.Retention(retention.get().orElse(null)));
        routes.put(path, Access.OPERATOR, "Set how long %s are kept".formatted(things))
                .body(Rights.Retention.class)
                .returnsNothing(call -> retention.set(
                        call.caller(), call.body(Rights.Retention.class).keep()));
    }
}
