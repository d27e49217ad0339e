package dev.glovebox.egress.proxy;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.Principal;
import dev.glovebox.egress.ProxyLimits;
import dev.glovebox.policy.decision.Judge;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** One sandbox's egress: it takes the guest's connections, and holds the policy by which they are judged. */
public final class Gate implements AutoCloseable {
    final Egress egress;
    final EgressAudit audit;
    private final Set<ProxyConnection> open = ConcurrentHashMap.newKeySet();
    private volatile ActivePolicy policy; // Written only by setPolicies().

    @GuardedBy("this")
    private boolean closed;

    Gate(Egress egress, String sandbox, Principal owner, ActivePolicy policy) {
        this.egress = egress;
        this.policy = policy;
        audit = new EgressAudit(egress.ledger.audit(), sandbox, owner, () -> this.policy.judge());
    }

    /** Takes over a connection that the guest has made, and returns at once. Every argument is hostile. */
    public void accept(String host, int port, Duplex guest) {
        ProxyConnection connection = new ProxyConnection(this, host, port, guest);
        if (!admit(connection)) {
            if (!isClosed()) {
                audit.refuse(
                        EgressAudit.connection(host, port),
                        null,
                        "Too many connections are open. A sandbox may have %d, and all together %d."
                                .formatted(ProxyLimits.CONNECTIONS_PER_SANDBOX, ProxyLimits.CONNECTIONS));
            }
            guest.close();
            return;
        }
        Thread.ofVirtual().name("egress").start(() -> {
            try {
                connection.serve();
            } finally {
                open.remove(connection);
                egress.openConnections.decrementAndGet();
            }
        });
    }

    private synchronized boolean admit(ProxyConnection connection) {
        int most = egress.openConnections.get() < ProxyLimits.CONNECTIONS
                ? ProxyLimits.CONNECTIONS_PER_SANDBOX
                : ProxyLimits.RESERVED_CONNECTIONS;
        if (closed || open.size() >= most) {
            return false;
        }
        egress.openConnections.incrementAndGet();
        return open.add(connection);
    }

    private synchronized boolean isClosed() {
        return closed;
    }

    /**
     * Replaces the policies, and ends the connections and held requests that the new ones do not allow. The guest's
     * variables and files may change too.
     */
    public void setPolicies(Judge policies) {
        policy = egress.activate(policies);
        open.forEach(ProxyConnection::review);
    }

    /** Variables for every command: the placeholders of secrets, and the paths of {@link #guestFiles}. */
    public Map<String, String> guestEnv() {
        return policy.guest().variables();
    }

    /** Small world-readable files, by their path under {@code /run/glovebox}. They hold no credential. */
    public Map<String, byte[]> guestFiles() {
        return policy.guest().files();
    }

    /** How many connections are open, those with a held request included. */
    public int connections() {
        return open.size();
    }

    ActivePolicy policy() {
        return policy;
    }

    /** Ends every connection. A held request stays in the inbox, and approving it lets its retry through. */
    @Override
    public void close() {
        synchronized (this) {
            closed = true;
        }
        open.forEach(ProxyConnection::close);
        egress.gates.remove(this);
    }
}
