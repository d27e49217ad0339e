package dev.glovebox.ledger.budget;

/** One key's budget. Each {@code what} starts the sentence of a refusal, as "This request" does. */
public final class Budget {
    private final Budgets budgets;
    private final String key;

    Budget(Budgets budgets, String key) {
        this.budgets = budgets;
        this.key = key;
    }

    /** A charge that holds nothing yet. */
    public Charge charge(Resource resource, String what) {
        return new Charge(budgets, key, resource, what, null);
    }

    /** Takes an amount, or throws as {@link Charge#add} does. */
    public Charge take(Resource resource, long amount, String what) {
        Charge charge = charge(resource, what);
        charge.add(amount);
        return charge;
    }

    /** Takes a slot, and the heap that a call or a connection needs to exist. The charge grows in heap. */
    public Charge open(long heap, String what) {
        var charge = new Charge(budgets, key, Resource.HEAP, what, take(Resource.SLOTS, 1, what));
        try {
            charge.add(heap);
            return charge;
        } catch (RuntimeException e) {
            charge.close();
            throw e;
        }
    }

    /** As {@link #open}, but never refused. The caller bounds how many of these there are. */
    public Charge openRegardless(long heap, String what) {
        Charge slot = charge(Resource.SLOTS, what);
        slot.force(1);
        var charge = new Charge(budgets, key, Resource.HEAP, what, slot);
        charge.force(heap);
        return charge;
    }

    /** Throws unless the key could take more. For work whose size is known only once it is done. */
    public void requireRoom(Resource resource, String what) {
        take(resource, 1, what).close();
    }

    /**
     * Call this before a piece of work that a key can ask for on many threads at once, with no lock held that other keys
     * need. While the CPUs are busy it lets each key's work through in turn, so that the queue for them stays short.
     */
    public void takeTurn() {
        budgets.takeTurn(key);
    }

    /** Whether the key holds so little of the heap that the daemon keeps room for it. */
    public boolean usesLittle() {
        return budgets.usesLittle(key);
    }

    /** The operator's is most of the daemon's. */
    public long limit(Resource resource) {
        return budgets.limit(key, resource);
    }

    public long used(Resource resource) {
        return budgets.used(key, resource);
    }
}
