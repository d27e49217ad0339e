package dev.glovebox.egress.registry;

import dev.glovebox.egress.http.Address;

/**
 * A source, and the address by which guests know it. The two differ only for a source without a valid host name,
 * such as one on the host's loopback.
 */
public record Mirror(PackageSource source, Address inGuest) {
    public static final String ALIAS_SUFFIX = ".glovebox.internal";

    boolean isAliased() {
        return !inGuest.host().equals(source.address().host());
    }
}
