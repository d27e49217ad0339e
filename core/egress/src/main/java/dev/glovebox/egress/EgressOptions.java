package dev.glovebox.egress;

import java.nio.file.Path;
import java.time.Clock;
import java.util.Map;

/**
 * How the proxy sees the host.
 *
 * @param environment the variables that name the host's proxy, trust store, home folder and package tools
 * @param root the folder under which system files such as {@code etc/apt} are read
 */
public record EgressOptions(Resolver resolver, Dialer dialer, Map<String, String> environment, Path root, Clock clock) {
    public EgressOptions {
        environment = Map.copyOf(environment);
    }

    /** This host as it is. */
    public static EgressOptions standard() {
        return new EgressOptions(Resolver.SYSTEM, Dialer.SYSTEM, System.getenv(), Path.of("/"), Clock.systemUTC());
    }

    public EgressOptions withNetwork(Resolver newResolver, Dialer newDialer) {
        return new EgressOptions(newResolver, newDialer, environment, root, clock);
    }

    public EgressOptions withHost(Map<String, String> newEnvironment, Path newRoot) {
        return new EgressOptions(resolver, dialer, newEnvironment, newRoot, clock);
    }
}
