package dev.glovebox.server.e2b.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.ledger.Ledger;
import java.security.MessageDigest;
import org.jspecify.annotations.Nullable;

/** A sandbox's credentials. They are derived from its id, so they outlast a restart and a fork has its own. */
public record SandboxTokens(Ledger ledger) {
    /** The token for the sandbox's commands, files and cells. */
    public String access(String sandbox) {
        return ledger.tokenFor("e2b access " + sandbox);
    }

    /** The token for the sandbox's ports, and nothing else. */
    public String ports(String sandbox) {
        return ledger.tokenFor("e2b traffic " + sandbox);
    }

    /** The ports' token, a dot, and a part for the interpreter's contexts, where the SDKs send no other token. */
    public String traffic(String sandbox) {
        return ports(sandbox) + "." + ledger.tokenFor("e2b contexts " + sandbox);
    }

    public static boolean matches(String expected, @Nullable String given) {
        return given != null && MessageDigest.isEqual(expected.getBytes(UTF_8), given.getBytes(UTF_8));
    }
}
