package dev.glovebox.ledger;

import dev.glovebox.api.Approval;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** One caller's place in the inbox. Identical requests share an approval, and only one of them can use it. */
public final class Ticket {
    private final Approvals approvals;
    private final Approval approval;
    private final CompletableFuture<Approval> decided;

    Ticket(Approvals approvals, Approval approval, CompletableFuture<Approval> decided) {
        this.approvals = approvals;
        this.approval = approval;
        this.decided = decided;
    }

    /** The approval when it was submitted: pending, or approved if this is the retry of an approved request. */
    public Approval approval() {
        return approval;
    }

    /**
     * Completes when it is approved, denied or expired, and fails if the ledger closes first. A caller that gives up
     * need do nothing: the approval stays for a retry. Do not block in a callback.
     */
    public CompletableFuture<Approval> decided() {
        return decided.copy();
    }

    /** Records the approval as used, before the request is sent. Empty if it is not given, or is used already. */
    public Optional<Approval> redeem() {
        return approvals.redeem(approval.id());
    }
}
