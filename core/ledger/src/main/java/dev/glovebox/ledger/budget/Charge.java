package dev.glovebox.ledger.budget;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import org.jspecify.annotations.Nullable;

/** A part of a key's budget, held until it is closed. Any thread may use it. Once closed, it counts nothing more. */
public final class Charge implements AutoCloseable {
    private final Budgets budgets;
    private final String key;
    private final Resource resource;
    private final String what;
    private final @Nullable Charge slot;

    @GuardedBy("this")
    private long amount;

    @GuardedBy("this")
    private boolean closed;

    Charge(Budgets budgets, String key, Resource resource, String what, @Nullable Charge slot) {
        this.budgets = budgets;
        this.key = key;
        this.resource = resource;
        this.what = what;
        this.slot = slot;
    }

    /**
     * Takes more, or throws an error that names the limit: {@link ErrorCode#TOO_LARGE} if this charge alone would pass
     * it, and otherwise {@link ErrorCode#QUOTA_EXCEEDED}. It never waits.
     */
    public void add(long more) {
        GloveboxException refusal = grow(more, Budgets.Need.NORMAL);
        if (refusal != null) {
            throw refusal;
        }
    }

    /** Takes more if that leaves half of the budget for calls. For caches, and for what outlasts its call. */
    public boolean addIfSpare(long more) {
        return grow(more, Budgets.Need.SPARE) == null;
    }

    /** Counts what exists already or must not be lost, even past the limit. Later charges are then refused. */
    public void force(long more) {
        var _ = grow(more, Budgets.Need.FORCED);
    }

    /** Gives back this much, or all that it holds if that is less. */
    public synchronized void release(long less) {
        long given = Math.min(less, amount);
        amount -= given;
        budgets.count(key, resource, -given);
    }

    /** See {@link Budget#takeTurn}. */
    public void takeTurn() {
        budgets.takeTurn(key);
    }

    public synchronized long amount() {
        return amount;
    }

    private synchronized @Nullable GloveboxException grow(long more, Budgets.Need need) {
        if (closed || more == 0) {
            return null;
        }
        GloveboxException refusal = budgets.add(key, resource, more, amount, need, what);
        amount += refusal == null ? more : 0;
        return refusal;
    }

    @Override
    public synchronized void close() {
        closed = true;
        release(amount);
        if (slot != null) {
            slot.close();
        }
    }
}
