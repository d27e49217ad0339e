package dev.glovebox.ledger;

import dev.glovebox.api.Approval;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** One caller's place in the inbox. Identical requests share an approval, and only one of them can use it. */
public final class Ticket implements AutoCloseable {
    private final Approvals approvals;
    private final Approval approval;
    final CompletableFuture<Approval> decided = new CompletableFuture<>();

    /** False if the caller is told to retry instead. */
    final boolean waits;

    Ticket(Approvals approvals, Approval approval, boolean waits) {
        this.approvals = approvals;
        this.approval = approval;
        this.waits = waits;
    }

    /** The approval when it was submitted: pending, or approved if this is the retry of an approved request. */
    public Approval approval() {
        return approval;
    }

    /**
     * Completes when it is approved, denied or expired, and fails if the ledger closes first. Do not block in a
     * callback. A request that is denied or expires gets its verdict from the inbox, so the caller records none.
     */
    public CompletableFuture<Approval> decided() {
        return decided.copy();
    }

    /** Records the approval as used, before the request is sent. Empty if it is not given, or is used already. */
    public Optional<Approval> redeem() {
        return redeem(_ -> {});
    }

    /** As {@link #redeem()}, but first has the caller record its verdict. If that throws, the approval stays unused. */
    public Optional<Approval> redeem(Consumer<Approval> recordAllowed) {
        return approvals.redeem(approval.id(), recordAllowed);
    }

    /** Says that the caller waits no longer. The approval stays for a retry, and can still be redeemed. */
    @Override
    public void close() {
        approvals.leave(this);
    }
}
