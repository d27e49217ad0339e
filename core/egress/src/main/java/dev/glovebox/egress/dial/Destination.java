package dev.glovebox.egress.dial;

import dev.glovebox.egress.http.Address;
import dev.glovebox.egress.http.Refusal;
import dev.glovebox.policy.EgressRoute;
import dev.glovebox.policy.request.HostName;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The server to which an allowed request or tunnel goes.
 *
 * @param serverName what is asked for in TLS. The certificate must be for this name or for the server's host.
 * @param mayBePrivate whether the operator or the host's settings gave the address, rather than the guest
 * @param proxy a proxy to use instead of the one in the host's variables
 * @param namedBy the registry that gave the address. The server may be as private as that one is.
 */
public record Destination(
        Address server,
        String serverName,
        boolean mayBePrivate,
        @Nullable Path ca,
        @Nullable Address proxy,
        @Nullable Address namedBy) {

    public Destination(
            Address server, String serverName, boolean mayBePrivate, @Nullable Path ca, @Nullable Address proxy) {
        this(server, serverName, mayBePrivate, ca, proxy, null);
    }

    /** An upstream that is a bare IP address stands in for the host, so TLS asks it for the host's name. */
    public static Destination of(HostName host, int port, boolean tls, EgressRoute route) {
        Path ca = route.ca() == null ? null : Path.of(route.ca());
        if (route.upstream() == null) {
            return new Destination(new Address(tls, host.value(), port, "/", null), host.value(), false, ca, null);
        }
        Address server = Address.parse(route.upstream().toString().replaceFirst("^tcp:", tls ? "https:" : "http:"))
                .orElseThrow(() -> new Refusal(502, "The rule's `upstream` is not an address that can be dialled."));
        boolean standsIn =
                (server.isLiteral() || server.isLoopback()) && route.basePath().isEmpty();
        return new Destination(server, standsIn ? host.value() : server.host(), true, ca, null);
    }
}
