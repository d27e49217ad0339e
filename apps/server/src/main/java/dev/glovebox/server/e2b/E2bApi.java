package dev.glovebox.server.e2b;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.server.e2b.control.CreationRoutes;
import dev.glovebox.server.e2b.control.Endpoint;
import dev.glovebox.server.e2b.control.LifecycleRoutes;
import dev.glovebox.server.e2b.control.ListingRoutes;
import dev.glovebox.server.e2b.control.SandboxMetrics;
import dev.glovebox.server.e2b.control.SandboxTokens;
import dev.glovebox.server.e2b.control.SandboxViews;
import dev.glovebox.server.e2b.control.TemplateRoutes;
import dev.glovebox.server.e2b.control.Timeouts;
import dev.glovebox.server.e2b.control.Unsupported;
import dev.glovebox.server.e2b.envd.EnvdRoutes;
import dev.glovebox.server.e2b.envd.Watches;
import dev.glovebox.server.e2b.protocol.E2bError;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.eclipse.jetty.server.Handler;

/**
 * E2B's API, as a translation onto the runtime. Its control routes take a key like any other route. All that is
 * addressed to one sandbox takes that sandbox's own tokens, and is told apart by its headers and not by its path.
 */
public final class E2bApi implements AutoCloseable {
    /** The version of E2B's guest daemon whose features we have. Clients switch features on by it. */
    public static final String ENVD_VERSION = "0.6.4";

    private final List<Endpoint> endpoints = new ArrayList<>();
    private final SandboxMetrics metrics;
    private final Watches watches = new Watches();
    private final SandboxRouter traffic;

    /** {@code explain} says what a caller may know of a failure. */
    public E2bApi(GloveboxRuntime runtime, Clock clock, Function<Exception, GloveboxException> explain) {
        var tokens = new SandboxTokens(runtime.ledger());
        var lives = new Timeouts(runtime.ledger().keys(), clock);
        var templates = new TemplateRoutes(runtime);
        var views = new SandboxViews(tokens);
        metrics = new SandboxMetrics(runtime.sandboxes(), clock);
        endpoints.addAll(new CreationRoutes(runtime.sandboxes(), templates, lives, views).endpoints());
        endpoints.addAll(new LifecycleRoutes(runtime.sandboxes(), lives, views, metrics).endpoints());
        endpoints.addAll(new ListingRoutes(runtime.sandboxes(), views).endpoints());
        endpoints.addAll(templates.endpoints());
        endpoints.addAll(Unsupported.endpoints());
        traffic =
                new SandboxRouter(runtime.sandboxes(), tokens, lives, new EnvdRoutes(watches, explain), clock, explain);
    }

    /** The control routes, each for an agent's key or the operator's. */
    public List<Endpoint> endpoints() {
        return List.copyOf(endpoints);
    }

    /** The JSON of a control route's failure. */
    public static Object failure(GloveboxException error) {
        return E2bError.of(error);
    }

    /** Takes the requests that are addressed to a sandbox, and passes the others on. */
    public Handler.Wrapper traffic() {
        return traffic;
    }

    @Override
    public void close() {
        metrics.close();
        watches.close();
    }
}
