package dev.glovebox.server;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.server.e2b.envd.EnvdRoutes;
import dev.glovebox.server.http.Access;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Clock;
import java.util.Set;
import java.util.TreeSet;
import org.slf4j.LoggerFactory;

/** Reads the daemon's declarations, with what only this package sees. */
public final class StreamingRoutes {
    private StreamingRoutes() {}

    /**
     * The routes that can stream for a key that can be removed, which the operator's token is not. E2B's control routes
     * speak another protocol, but each answers with one JSON value.
     */
    public static Set<String> declared(Path emptyHome) throws IOException {
        ((Logger) LoggerFactory.getLogger("ROOT")).setLevel(Level.WARN);
        Set<String> routes = new TreeSet<>();
        try (GloveboxServer server = GloveboxServer.open(emptyHome, Listen.onLoopback(), Clock.systemUTC())) {
            server.routes().all().stream()
                    .filter(route -> route.access != Access.OPEN && route.access != Access.OPERATOR)
                    .filter(route -> route.mayStream() && !route.summary.startsWith("E2B: "))
                    .forEach(route -> routes.add(route.method + " " + route.path));
        }
        try (Ledger ledger = Ledger.open(emptyHome, Clock.systemUTC());
                var envd = new EnvdRoutes(ledger)) {
            routes.addAll(envd.streams());
        }
        return routes;
    }
}
