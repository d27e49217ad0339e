package dev.glovebox.server.e2b.protocol;

import dev.glovebox.runtime.Sandbox;
import java.util.HashMap;
import java.util.Map;

/** The sandbox that a caller's token has been accepted for. */
public record AdmittedSandbox(Sandbox sandbox) {
    /** Clients look for these words. */
    public static final String GONE = "The sandbox was not found";

    /** A fork has its parent's variables, so its own id is given to each command. */
    public Map<String, String> env(Map<String, String> more) {
        Map<String, String> env = new HashMap<>(more);
        env.putIfAbsent("E2B_SANDBOX_ID", sandbox.id());
        return env;
    }
}
