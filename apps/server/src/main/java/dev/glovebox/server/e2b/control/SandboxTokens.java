package dev.glovebox.server.e2b.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.ledger.Ledger;
import java.security.MessageDigest;
import org.jspecify.annotations.Nullable;

/** A sandbox's credentials. They are derived from its id, so they outlast a restart and a fork has its own. */
public record SandboxTokens(Ledger ledger) {
    /** For its commands, files and cells. */
    public String access(String sandbox) {
        return ledger.tokenFor("e2b access " + sandbox);
    }

    /** For its own ports, and nothing else. */
    public String ports(String sandbox) {
        return ledger.tokenFor("e2b traffic " + sandbox);
    }

    /** That of the ports, a dot, and a part for the interpreter's contexts, since the SDKs send no other token there. */
    public String traffic(String sandbox) {
        return ports(sandbox) + "." + ledger.tokenFor("e2b contexts " + sandbox);
    }

    public static boolean matches(String expected, @Nullable String given) {
        return given != null && MessageDigest.isEqual(expected.getBytes(UTF_8), given.getBytes(UTF_8));
    }
}
