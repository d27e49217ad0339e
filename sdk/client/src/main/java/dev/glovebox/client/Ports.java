package dev.glovebox.client;

import dev.glovebox.client.wire.Wire;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A sandbox's forwarded ports. Only the operator may open one, since a forwarded port needs no key. */
public final class Ports {
    private final Http http;
    private final String sandbox;

    Ports(Http http, String sandbox) {
        this.http = http;
        this.sandbox = sandbox;
    }

    /** Forwards a port, from {@code hostPort} or any free one, until the sandbox is removed or the daemon ends. */
    public PortForward open(int port, @Nullable Integer hostPort) {
        return http.post("/sandboxes/{}/ports", sandbox)
                .json(new Wire.NewForward(port, hostPort))
                .as(PortForward.class);
    }

    /** The ports that are forwarded now. */
    public List<PortForward> list() {
        return http.get("/sandboxes/{}/ports", sandbox).asList(PortForward.class);
    }

    /** Stops forwarding a guest's port, and ends its connections. */
    public void close(int port) {
        http.delete("/sandboxes/{}/ports/{}", sandbox, port).send();
    }
}
