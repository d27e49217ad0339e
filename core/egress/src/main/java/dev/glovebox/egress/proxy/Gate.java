package dev.glovebox.egress.proxy;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.Principal;
import dev.glovebox.egress.ProxyLimits;
import dev.glovebox.policy.decision.Judge;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** One sandbox's way out. */
public final class Gate implements AutoCloseable {
    private final Egress egress;
    private final EgressAudit audit;
    private final Set<ProxyConnection> open = ConcurrentHashMap.newKeySet();
    private volatile ActivePolicy policy;

    @GuardedBy("this")
    private boolean closed;

    Gate(Egress egress, String sandbox, Principal owner, ActivePolicy rules) {
        this.egress = egress;
        this.policy = rules;
        audit = new EgressAudit(egress.ledger().audit(), sandbox, owner, () -> this.policy.judge());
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
                egress.connections().decrementAndGet();
            }
        });
    }

    private synchronized boolean admit(ProxyConnection connection) {
        int most = egress.connections().get() < ProxyLimits.CONNECTIONS
                ? ProxyLimits.CONNECTIONS_PER_SANDBOX
                : ProxyLimits.RESERVED_CONNECTIONS;
        if (closed || open.size() >= most) {
            return false;
        }
        egress.connections().incrementAndGet();
        return open.add(connection);
    }

    private synchronized boolean isClosed() {
        return closed;
    }

    /**
     * Judges by these from now on, and ends the connections and held requests that they would not allow. The guest's
     * variables and files may change with them.
     */
    public void setPolicies(Judge policies) {
        policy = egress.activate(policies);
        open.forEach(ProxyConnection::review);
    }

    /** Variables for every command: the placeholders of secrets, and what points tools at {@link #guestFiles}. */
    public Map<String, String> guestEnv() {
        return policy.guest().variables();
    }

    /** Small files for all to read, by their path under {@code /run/glovebox}. They hold no credential. */
    public Map<String, byte[]> guestFiles() {
        return policy.guest().files();
    }

    /** How many connections are open, those with a held request included. */
    public int connections() {
        return open.size();
    }

    Egress egress() {
        return egress;
    }

    ActivePolicy policy() {
        return policy;
    }

    EgressAudit audit() {
        return audit;
    }

    /** Ends every connection. A held request stays in the inbox, where a yes lets its retry through. */
    @Override
    public void close() {
        synchronized (this) {
            closed = true;
        }
        open.forEach(ProxyConnection::close);
        egress.forget(this);
    }
}
