package dev.glovebox.mcp.gateway;

import dev.glovebox.api.Principal;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.policy.Policy;
import java.util.List;
import java.util.function.Predicate;

/** Finds a server's sandbox for each call. */
interface Pool extends AutoCloseable {
    /**
     * What a call needs. Calls with equal needs may share a pooled sandbox.
     *
     * @param rights the grant's egress rules, with the call's arguments filled in
     */
    record Need(Principal caller, Policy rights, List<VolumeMount> mounts) {}

    /** Takes a sandbox that has no rights yet, or only these. The caller has its turn at the volumes. */
    Instance take(Need need);

    /** Gives a sandbox back. With {@code approved}, its rights must not outlast the call by a moment. */
    void give(Need need, Instance instance, boolean approved);

    /** Gets ready for a caller's calls with these mounts, in the background. */
    void expect(Principal caller, List<VolumeMount> mounts);

    /** Ends sandboxes that have been idle for long, or whose caller's key has ended. */
    void sweep(Predicate<String> keyIsLive);

    @Override
    void close();
}
