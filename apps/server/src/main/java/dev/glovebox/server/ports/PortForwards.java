package dev.glovebox.server.ports;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.PortForward;
import dev.glovebox.client.wire.Wire;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.Sandboxes;
import dev.glovebox.server.http.Access;
import dev.glovebox.server.http.Routes;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Forwards guests' ports on the host's loopback. A forwarded port needs no key, so only the operator opens one. */
public final class PortForwards implements AutoCloseable {
    private static final int MOST = 256;
    private static final int HIGHEST_PORT = 65535;

    private record Key(String sandbox, int port) {}

    private final Sandboxes sandboxes;
    private final Function<InetSocketAddress, AutoCloseable> shield;
    private final Map<Key, PortListener> open = new ConcurrentHashMap<>();

    /** {@code shield} keeps guests from dialling an address, until its result is closed. */
    public PortForwards(Sandboxes sandboxes, Function<InetSocketAddress, AutoCloseable> shield) {
        this.sandboxes = sandboxes;
        this.shield = shield;
    }

    public void declare(Routes routes) {
        routes.post("/sandboxes/{id}/ports", Access.OPERATOR, "Forward a guest's port on the host's loopback")
                .body(Wire.NewForward.class)
                .returns(PortForward.class, call -> open(call.sandbox(sandboxes), call.body(Wire.NewForward.class)));
        routes.get("/sandboxes/{id}/ports", Access.OPERATOR, "List a sandbox's forwarded ports")
                .returnsList(
                        PortForward.class, call -> list(call.sandbox(sandboxes).id()));
        routes.delete("/sandboxes/{id}/ports/{port}", Access.OPERATOR, "Stop forwarding a port")
                .returnsNothing(call -> close(new Key(call.sandbox(sandboxes).id(), call.pathNumber("port"))));
    }

    private synchronized PortForward open(Sandbox sandbox, Wire.NewForward wanted) {
        int hostPort = Objects.requireNonNullElse(wanted.hostPort(), 0);
        if (wanted.port() < 1 || wanted.port() > HIGHEST_PORT || hostPort < 0 || hostPort > HIGHEST_PORT) {
            throw Errors.invalid("A port is a number from 1 to 65535.");
        }
        var key = new Key(sandbox.id(), wanted.port());
        PortListener known = open.get(key);
        if (known != null && hostPort != 0 && hostPort != known.describe().hostPort()) {
            throw Errors.conflict("Port %d is forwarded from %d already. Close that first."
                    .formatted(key.port, known.describe().hostPort()));
        } else if (known != null) {
            return known.describe();
        } else if (open.size() >= MOST) {
            throw Errors.overQuota("%d ports are forwarded already. Close one first.".formatted(MOST));
        }
        try {
            var listener = new PortListener(sandbox, key.port, hostPort, shield);
            open.put(key, listener);
            Thread.startVirtualThread(() -> {
                listener.serve();
                open.remove(key, listener);
            });
            return listener.describe();
        } catch (IOException e) {
            throw new GloveboxException(
                    ErrorCode.CONFLICT,
                    "Cannot listen on port %d: %s. Pick another.".formatted(hostPort, e.getMessage()),
                    e);
        }
    }

    private List<PortForward> list(String sandbox) {
        return open.entrySet().stream()
                .filter(entry -> entry.getKey().sandbox.equals(sandbox))
                .map(entry -> entry.getValue().describe())
                .sorted(Comparator.comparingInt(PortForward::port))
                .toList();
    }

    private void close(Key key) {
        PortListener listener = open.remove(key);
        if (listener == null) {
            throw Errors.notFound("Port %d is not forwarded.".formatted(key.port));
        }
        listener.close();
    }

    @Override
    public void close() {
        open.values().forEach(PortListener::close);
    }
}
