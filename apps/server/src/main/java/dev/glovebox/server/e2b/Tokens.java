package dev.glovebox.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.ledger.Ledger;
import java.security.MessageDigest;
import org.jspecify.annotations.Nullable;

/** A sandbox's credentials. They are derived from its id, so they outlast a restart and a fork has its own. */
record Tokens(Ledger ledger) {
    /** For its commands, files and cells. */
    String access(String sandbox) {
        return ledger.tokenFor("e2b access " + sandbox);
    }

    /** For its own ports, and nothing else. */
    String ports(String sandbox) {
        return ledger.tokenFor("e2b traffic " + sandbox);
    }

    /** That of the ports, a dot, and a part for the interpreter's contexts, since the SDKs send no other token there. */
    String traffic(String sandbox) {
        return ports(sandbox) + "." + ledger.tokenFor("e2b contexts " + sandbox);
    }

    static boolean matches(String expected, @Nullable String given) {
        return given != null && MessageDigest.isEqual(expected.getBytes(UTF_8), given.getBytes(UTF_8));
    }
}
