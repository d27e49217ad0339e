package dev.glovebox.mcp.gateway;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.policy.Policy;
import dev.glovebox.runtime.Sandbox;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One running copy of a server, in a sandbox of its own. It starts with no rights but its mounts. */
final class Instance implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Instance.class);
    private static final Duration FLUSH_TIME = Duration.ofMinutes(2);

    final Sandbox sandbox;
    final Upstream upstream;
    final int pid;
    final List<VolumeMount> mounts;

    /** What its read-only volumes held when it started. */
    final String stamp;

    @GuardedBy("this")
    private Policy rights = Policy.NONE;

    @GuardedBy("this")
    private boolean closed;

    Instance(Sandbox sandbox, Upstream upstream, int pid, List<VolumeMount> mounts, String stamp) {
        this.sandbox = sandbox;
        this.upstream = upstream;
        this.pid = pid;
        this.mounts = mounts;
        this.stamp = stamp;
    }

    static boolean writes(List<VolumeMount> mounts) {
        return mounts.stream().anyMatch(mount -> !mount.readOnly());
    }

    synchronized void bind(Policy grant) {
        if (!rights.equals(grant)) {
            sandbox.setPolicy(grant.text());
            rights = grant;
        }
    }

    /** Ends its network rights and its connections, if need be by ending it. */
    synchronized void revoke() {
        try {
            if (!closed) {
                bind(Policy.NONE);
            }
        } catch (RuntimeException e) {
            LOG.warn("The rights of sandbox {} could not be revoked, so it is removed", sandbox.id(), e);
            close();
        }
    }

    /** Gets what the server wrote out of the guest's cache and into its volumes. */
    void flush() {
        if (writes(mounts)) {
            Scripts.run(sandbox, CommandSpec.of("sync").withTimeout(FLUSH_TIME), "Saving the volumes");
        }
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            upstream.close();
            Scripts.discard(sandbox);
        }
    }
}
