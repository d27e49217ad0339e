package dev.glovebox.ledger;

import dev.glovebox.api.Approval;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** One caller's place in the inbox. Identical requests share an approval, and only one of them can use it. */
public final class Ticket implements AutoCloseable {
    private final Approvals approvals;
    private final Approval approval;
    private final CompletableFuture<Approval> decided;
    private final AtomicBoolean waits;

    Ticket(Approvals approvals, Approval approval, CompletableFuture<Approval> decided, boolean waits) {
        this.waits = new AtomicBoolean(waits);
        this.approvals = approvals;
        this.approval = approval;
        this.decided = decided;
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
        if (waits.getAndSet(false)) {
            approvals.countWaiting(approval.id(), -1);
        }
    }
}
