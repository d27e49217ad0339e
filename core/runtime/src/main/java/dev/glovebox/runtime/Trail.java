package dev.glovebox.runtime;

import dev.glovebox.api.Principal;
import dev.glovebox.api.Role;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.ledger.Ledger;

/** Writes the runtime's audit records. Each is written before its action, and a failed write stops the action. */
final class Trail {
    /** The name in records of what a timer or a failure caused. */
    static final Principal DAEMON = new Principal("glovebox", "glovebox", Role.OPERATOR);

    private final Ledger ledger;

    Trail(Ledger ledger) {
        this.ledger = ledger;
    }

    void record(Principal caller, String action, String sandbox, String subject) {
        record(event(caller, action, subject).sandbox(sandbox));
    }

    void record(Principal caller, String action, String subject) {
        record(event(caller, action, subject));
    }

    void record(AuditEvent event) {
        ledger.audit().append(event);
    }

    static AuditEvent event(Principal caller, String action, String subject) {
        return AuditEvent.of(action).key(caller.name()).subject(subject);
    }
}
