package dev.glovebox.runtime.internal.access;

import dev.glovebox.api.Principal;
import dev.glovebox.api.Role;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.ledger.Ledger;

/** Writes the runtime's audit records. Each is written before its action, which a failed write or a key's limit stops. */
public final class RuntimeAudit {
    /** The principal that audit records name for actions caused by a timer or a failure. */
    public static final Principal DAEMON = new Principal("glovebox", "glovebox", Role.OPERATOR);

    private final Ledger ledger;

    public RuntimeAudit(Ledger ledger) {
        this.ledger = ledger;
    }

    public void record(Principal caller, String action, String sandbox, String subject) {
        record(event(caller, action, sandbox, subject));
    }

    public void record(Principal caller, String action, String subject) {
        record(AuditEvent.of(action).by(caller).subject(subject));
    }

    public void record(AuditEvent event) {
        ledger.audit().appendCall(event);
    }

    /** Asks the key's limits before costly work, and gives the step that writes the record after it. */
    public Runnable admit(AuditEvent event) {
        return ledger.audit().admitCall(event);
    }

    public static AuditEvent event(Principal caller, String action, String sandbox, String subject) {
        return AuditEvent.of(action).by(caller).subject(subject).sandbox(sandbox);
    }
}
