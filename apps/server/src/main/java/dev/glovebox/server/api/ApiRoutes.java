package dev.glovebox.server.api;

import dev.glovebox.client.wire.Wire;
import dev.glovebox.mcp.Mcp;
import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.runtime.Sandboxes;
import dev.glovebox.server.e2b.E2bApi;
import dev.glovebox.server.e2b.E2bRoutes;
import dev.glovebox.server.http.Access;
import dev.glovebox.server.http.Failures;
import dev.glovebox.server.http.OpenApi;
import dev.glovebox.server.http.Routes;
import dev.glovebox.server.ops.Webhook;
import dev.glovebox.server.ports.PortForwards;
import java.time.Clock;
import java.util.function.Consumer;

/** Registers each feature's routes. */
public final class ApiRoutes {
    private ApiRoutes() {}

    /** A feature that holds threads or sockets hands them to {@code closeAtEnd}. */
    public static void declare(Routes routes, GloveboxRuntime runtime, Consumer<AutoCloseable> closeAtEnd) {
        routes.get("/health", Access.OPEN, "Check that the daemon answers")
                .returns(Wire.Health.class, _ -> new Wire.Health("ok"));
        routes.get("/openapi.json", Access.ANY_KEY, "Describe this API")
                .returns(Object.class, _ -> OpenApi.describe(routes));

        Sandboxes sandboxes = runtime.sandboxes();
        new SandboxRoutes(sandboxes).declare(routes);
        new CommandRoutes(sandboxes).declare(routes);
        new CodeRoutes(sandboxes).declare(routes);
        new FileRoutes(sandboxes).declare(routes);
        new SnapshotRoutes(sandboxes, runtime.snapshots()).declare(routes);
        new VolumeRoutes(runtime.volumes()).declare(routes);
        new ImageRoutes(runtime.images(), runtime.imageMaker()).declare(routes);
        new ApprovalRoutes(runtime.ledger(), sandboxes).declare(routes);
        new AuditRoutes(runtime.ledger()).declare(routes);
        RetentionRoutes.declare(routes, runtime);
        new CredentialRoutes(runtime.ledger()).declare(routes);
        new PolicyRoutes(runtime).declare(routes);

        var webhook = new Webhook(runtime.ledger());
        closeAtEnd.accept(webhook);
        webhook.declare(routes);

        var mcp = new Mcp(runtime, Clock.systemUTC());
        closeAtEnd.accept(mcp);
        new McpRoutes(mcp, runtime.ledger().keys()).declare(routes);
        var e2b = new E2bApi(runtime, Clock.systemUTC(), Failures::explain);
        closeAtEnd.accept(e2b);
        E2bRoutes.declare(routes, e2b);

        var forwards = new PortForwards(sandboxes, runtime::addListener);
        closeAtEnd.accept(forwards);
        forwards.declare(routes);
    }
}
