package dev.glovebox.egress.dial;

import dev.glovebox.egress.HostConfig;
import dev.glovebox.egress.http.Address;
import dev.glovebox.egress.http.Refusal;
import java.math.BigInteger;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** The company proxy that the host's variables name. */
public final class CompanyProxy {
    private CompanyProxy() {}

    /** The proxy for a server, unless it is reached directly. */
    static Optional<Address> choose(HostConfig host, Address server, boolean tunnel) {
        if (server.isLoopback() || excludes(host.variable("NO_PROXY").orElse(""), server)) {
            return Optional.empty();
        }
        String name = server.tls() || tunnel ? "HTTPS_PROXY" : "HTTP_PROXY";
        return host.variable(name)
                .map(url -> Address.parse(url.contains("://") ? url : "http://" + url)
                        .orElseThrow(() -> new Refusal(
                                502,
                                "The daemon's %s is not an http or https address. Ask the operator to correct it."
                                        .formatted(name))));
    }

    /** Whether a list in the manner of NO_PROXY names the server: by domain, with a port or not, or by address range. */
    public static boolean excludes(String list, Address server) {
        return Arrays.stream(list.toLowerCase(Locale.ROOT).split("[,\\s]+", -1)).anyMatch(entry -> {
            String domain = entry.replaceFirst("^\\*?\\.", "");
            return entry.equals("*")
                    || Stream.of(server.host(), server.hostAndPort())
                            .anyMatch(
                                    name -> name.equals(domain) || (!server.isLiteral() && name.endsWith("." + domain)))
                    || (server.isLiteral() && inRange(server.host(), entry));
        });
    }

    private static boolean inRange(String literal, String range) {
        String[] parts = range.split("/", 2);
        try {
            byte[] address = InetAddress.ofLiteral(literal).getAddress();
            byte[] network = InetAddress.ofLiteral(parts[0]).getAddress();
            int free = parts.length == 1 ? 0 : network.length * 8 - Integer.parseInt(parts[1]);
            return address.length == network.length
                    && new BigInteger(1, address)
                                    .xor(new BigInteger(1, network))
                                    .bitLength()
                            <= free;
        } catch (IllegalArgumentException e) {
            return false; // The entry is a name.
        }
    }
}
