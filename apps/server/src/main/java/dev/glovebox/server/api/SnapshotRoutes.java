package dev.glovebox.server.api;

import dev.glovebox.api.Change;
import dev.glovebox.api.DiffSpec;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.client.wire.Wire;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.Sandboxes;
import dev.glovebox.runtime.Snapshots;
import dev.glovebox.server.http.Access;
import dev.glovebox.server.http.RouteCall;
import dev.glovebox.server.http.Routes;
import java.io.IOException;
import java.util.List;
import java.util.Objects;

/** Snapshots, and what is done with them: forks, rollbacks and diffs. */
record SnapshotRoutes(Sandboxes sandboxes, Snapshots snapshots) {
    private static final String SINCE = "The earlier snapshot. Unless set, the sandbox's creation.";
    private static final String UNTIL = "The later snapshot. Unless set, now.";
    private static final String PATH = "Only this file, folder or pattern, or with :! all but it. May be repeated.";

    void declare(Routes routes) {
        routes.post("/sandboxes/{id}/snapshots", Access.AGENT, "Take a snapshot")
                .body(Wire.NewSnapshot.class)
                .returns(
                        SnapshotInfo.class,
                        call -> call.sandbox(sandboxes)
                                .snapshot(call.body(Wire.NewSnapshot.class).name()));
        routes.post("/sandboxes/{id}/forks", Access.AGENT, "Start copies of a sandbox")
                .body(Wire.Fork.class)
                .returnsList(SandboxInfo.class, this::fork);
        routes.post("/sandboxes/{id}/rollback", Access.AGENT, "Take a sandbox back to a snapshot")
                .body(Wire.Rollback.class)
                .returnsNothing(call -> call.sandbox(sandboxes)
                        .rollback(call.body(Wire.Rollback.class).snapshot()));
        routes.post("/sandboxes/{id}/baseline", Access.AGENT, "Make the present files count as those of creation")
                .returnsNothing(call -> call.sandbox(sandboxes).markBaseline());
        routes.post("/sandboxes/{id}/pins", Access.AGENT, "Take an unlisted snapshot that lasts for an hour")
                .returns(SnapshotInfo.class, call -> call.sandbox(sandboxes).pin());
        routes.get("/sandboxes/{id}/changes", Access.AGENT, "List the files that differ")
                .query("since", SINCE)
                .query("until", UNTIL)
                .query("path", PATH)
                .returnsList(Change.class, call -> call.sandbox(sandboxes).diff(diffSpec(call)));
        routes.get("/sandboxes/{id}/patch", Access.AGENT, "Give the differences as a patch for git apply")
                .query("since", SINCE)
                .query("until", UNTIL)
                .query("path", PATH)
                .query("ignored", "true keeps the files that git ignores.")
                .returnsBytes(Wire.BYTES, (call, out) -> call.sandbox(sandboxes).patch(diffSpec(call), out));
        routes.get("/snapshots", Access.AGENT, "List snapshots")
                .returnsList(SnapshotInfo.class, call -> snapshots.list(call.caller()));
        routes.get("/snapshots/{id}", Access.AGENT, "Describe a snapshot")
                .returns(SnapshotInfo.class, call -> snapshots.get(call.caller(), call.path("id")));
        routes.delete("/snapshots/{id}", Access.AGENT, "Remove a snapshot")
                .returnsNothing(call -> snapshots.remove(call.caller(), call.path("id")));
    }

    private static DiffSpec diffSpec(RouteCall call) {
        return new DiffSpec(call.query("since"), call.query("until"), call.queries("path"), call.flag("ignored"));
    }

    private List<SandboxInfo> fork(RouteCall call) throws IOException {
        int count = Objects.requireNonNullElse(call.body(Wire.Fork.class).count(), 1);
        return call.sandbox(sandboxes).fork(count).stream().map(Sandbox::info).toList();
    }
}
