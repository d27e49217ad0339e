package dev.glovebox.api.support;

import dev.glovebox.api.Principal;
import dev.glovebox.api.Role;

/** Tells which key is behind a principal. One of Glovebox's own services acts for a key as {@code SERVICE/KEY}. */
public final class Principals {
    private Principals() {}

    /** The id of the key whose rights and budget a principal uses. The daemon's own work is the operator's. */
    public static String keyId(Principal principal) {
        int slash = principal.id().indexOf('/');
        if (slash >= 0) {
            return principal.id().substring(slash + 1);
        }
        return principal.role() == Role.OPERATOR ? Principal.OPERATOR.id() : principal.id();
    }
}
