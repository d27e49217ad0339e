package dev.glovebox.server.e2b;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.runtime.GloveboxRuntime;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.eclipse.jetty.server.Handler;

/**
 * E2B's API, as a translation onto the runtime. Its control routes take a key like any other route. All that is
 * addressed to one sandbox takes that sandbox's own tokens, and is told apart by its headers and not by its path.
 */
public final class E2b implements AutoCloseable {
    /** The version of E2B's guest daemon whose features we have. Clients switch features on by it. */
    static final String ENVD_VERSION = "0.6.4";

    private final List<Endpoint> endpoints = new ArrayList<>();
    private final Metrics metrics;
    private final Watches watches = new Watches();
    private final Traffic traffic;

    /** {@code explain} says what a caller may know of a failure. */
    public E2b(GloveboxRuntime runtime, Clock clock, Function<Exception, GloveboxException> explain) {
        var tokens = new Tokens(runtime.ledger());
        var lives = new Lives(runtime.ledger().keys(), clock);
        var templates = new Templates(runtime);
        var views = new Views(tokens);
        metrics = new Metrics(runtime.sandboxes(), clock);
        endpoints.addAll(new Creation(runtime.sandboxes(), templates, lives, views).endpoints());
        endpoints.addAll(new SandboxEndpoints(runtime.sandboxes(), lives, views, metrics).endpoints());
        endpoints.addAll(new Listing(runtime.sandboxes(), views).endpoints());
        endpoints.addAll(templates.endpoints());
        endpoints.addAll(LeftOut.endpoints());
        traffic = new Traffic(runtime.sandboxes(), tokens, lives, new Envd(watches, explain), clock, explain);
    }

    /** The control routes, each for an agent's key or the operator's. */
    public List<Endpoint> endpoints() {
        return List.copyOf(endpoints);
    }

    /** The JSON of a control route's failure. */
    public static Object failure(GloveboxException error) {
        return Failure.of(error);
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
