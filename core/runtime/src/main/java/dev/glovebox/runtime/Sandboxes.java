package dev.glovebox.runtime;

import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxSpec;
import java.util.List;
import java.util.Map;

/** The sandboxes of one home. An agent sees only its own: for that agent, the others do not exist. */
public interface Sandboxes {
    /** Starts a sandbox. For the operator, a built-in image that is missing is built first. */
    Sandbox create(Principal caller, SandboxSpec spec, Progress progress);

    Sandbox get(Principal caller, String idOrName);

    /**
     * A sandbox as its owner may use it, for a caller that holds a credential of that sandbox alone. It is not found
     * once the owner's key has ended.
     */
    Sandbox asOwner(String id);

    /** The sandboxes that have all of these labels, oldest first. */
    List<SandboxInfo> list(Principal caller, Map<String, String> labels);
}
