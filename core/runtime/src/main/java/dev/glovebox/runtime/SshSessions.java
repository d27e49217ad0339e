package dev.glovebox.runtime;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.ledger.trail.Unended;
import dev.glovebox.runtime.internal.access.RuntimeAudit;
import dev.glovebox.runtime.internal.lifecycle.GuestLease;
import dev.glovebox.runtime.internal.lifecycle.Lifecycle;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import dev.glovebox.runtime.internal.lifecycle.SandboxRegistry;
import dev.glovebox.runtime.internal.sandbox.CommandService;
import java.time.Clock;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The SSH sessions that are open. SSH itself ends in the client. Here a session gives no right of its own: it keeps its
 * sandbox from idling, and ties the records of its commands and forwards to one start and one end in the audit trail.
 */
public final class SshSessions {
    private static final String OPEN = "ssh.open";
    private static final String CLOSE = "ssh.close";

    private final SandboxRegistry registry;
    private final Lifecycle lifecycle;
    private final CommandService commands;
    private final Ledger ledger;
    private final Clock clock;
    private final Map<Long, Visit> open = new ConcurrentHashMap<>();

    /** Records the ends that the last daemon still owed. */
    SshSessions(SandboxRegistry registry, Lifecycle lifecycle, CommandService commands, Ledger ledger, Clock clock) {
        this.lifecycle = lifecycle;
        this.registry = registry;
        this.commands = commands;
        this.ledger = ledger;
        this.clock = clock;
        for (Unended start : ledger.audit().unended(OPEN)) {
            ledger.audit().appendLater(AuditEvent.endOf(start, CLOSE).detail("reason", "The daemon ended."));
        }
    }

    /** Begins a session with a running sandbox, for a caller at this address. The caller closes it. */
    public Visit open(Sandbox sandbox, String address) {
        Principal caller = sandbox.caller();
        SandboxEntry entry = registry.find(caller, sandbox.id());
        return lifecycle.lease(entry, caller).handOver(lease -> {
            Unended start = ledger.audit().begin(RuntimeAudit.event(caller, OPEN, entry.id(), "from " + address));
            var visit = new Visit(sandbox, entry, lease, start);
            open.put(visit.number(), visit);
            return visit;
        });
    }

    /** An open session, which only the key that began it may use. */
    public Visit get(Sandbox sandbox, long number) {
        Visit visit = open.get(number);
        if (visit == null
                || !visit.sandbox.id().equals(sandbox.id())
                || !visit.sandbox.caller().equals(sandbox.caller())) {
            throw Errors.notFound(
                    "This key has no SSH session %d with sandbox %s. Connect again.".formatted(number, sandbox.id()));
        }
        return visit;
    }

    /** One session. Any thread may use it. */
    public final class Visit implements AutoCloseable {
        private final Sandbox sandbox;
        private final SandboxEntry entry;
        private final GuestLease lease;
        private final Unended start;

        private Visit(Sandbox sandbox, SandboxEntry entry, GuestLease lease, Unended start) {
            this.sandbox = sandbox;
            this.entry = entry;
            this.lease = lease;
            this.start = start;
        }

        /** The number of its first record in the audit trail. */
        public long number() {
            return start.seq();
        }

        public Command exec(CommandSpec spec) {
            return commands.exec(entry, sandbox.caller(), spec, number());
        }

        /** Connects to a TCP port on the guest's loopback. */
        public Duplex forward(int port) {
            ledger.audit()
                    .appendCall(RuntimeAudit.event(sandbox.caller(), "ssh.forward", entry.id(), "port " + port)
                            .detail("ssh", number()));
            return sandbox.connect(port);
        }

        /** Ends the session, and throws the reason, if its key has ended or its sandbox no longer runs. */
        public void check() {
            try {
                lifecycle.lease(entry, sandbox.caller()).close();
            } catch (GloveboxException e) {
                end(String.valueOf(e.getMessage()));
                throw e;
            }
        }

        @Override
        public void close() {
            end("disconnected");
        }

        private void end(String reason) {
            if (open.remove(number(), this)) {
                lease.close();
                ledger.audit()
                        .appendLater(AuditEvent.endOf(start, CLOSE)
                                .detail("reason", reason)
                                .detail("millis", Math.max(0, clock.millis() - start.time())));
            }
        }
    }
}
