package dev.glovebox.ledger.budget;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.support.Errors;
import dev.glovebox.api.support.Principals;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The accounts of all keys. A charge must fit both its key's budget and the daemon's. The last quarter of the daemon's
 * goes only to keys that use little, so keys at their limits cannot shut out the others. The last sixteenth is the
 * operator's, who can thus always remove a key.
 */
public final class Budgets {
    /** A key uses little while it holds at most its limit divided by this. */
    private static final int LITTLE = 16;

    private record Account(String key, Resource resource) {}

    /** How much a charge may take. */
    enum Need {
        /** For what can be dropped or fetched again. It leaves half of each budget to calls. */
        SPARE,
        NORMAL,
        /** For what exists already, or must not be lost. It is counted and never refused. */
        FORCED
    }

    private final BudgetLimits limits;

    @GuardedBy("this")
    private final Map<Account, Long> ofKeys = new HashMap<>();

    @GuardedBy("this")
    private final Map<Resource, Long> ofDaemon = new EnumMap<>(Resource.class);

    public Budgets(BudgetLimits limits) {
        this.limits = limits;
    }

    /** The budget of the key behind a principal. */
    public Budget of(Principal principal) {
        return ofKey(Principals.keyId(principal));
    }

    public Budget ofKey(String id) {
        return new Budget(this, id);
    }

    /** What all keys hold together. */
    public synchronized long used(Resource resource) {
        return ofDaemon.getOrDefault(resource, 0L);
    }

    public long limit(Resource resource) {
        return resource == Resource.DISK
                ? used(resource) + limits.freeDisk().getAsLong()
                : Objects.requireNonNull(limits.ofDaemon().get(resource));
    }

    long limit(String key, Resource resource) {
        return key.equals(Principal.OPERATOR.id())
                ? limit(resource)
                : Objects.requireNonNull(limits.ofKey().get(resource));
    }

    synchronized long used(String key, Resource resource) {
        return ofKeys.getOrDefault(new Account(key, resource), 0L);
    }

    /**
     * Adds to an account, or returns the refusal.
     *
     * @param held what the charge holds already, which tells a request that can never fit from one that must wait
     */
    @Nullable
    GloveboxException add(String key, Resource resource, long more, long held, Need need, String what) {
        boolean operator = key.equals(Principal.OPERATOR.id());
        // The disk is the operator's own, and a write to a full one says so itself.
        if (need == Need.FORCED || (operator && resource == Resource.DISK)) {
            count(key, resource, more);
            return null;
        }
        long all = limit(resource);
        long own = limit(key, resource);
        if (held + more > own && resource != Resource.SLOTS) {
            return Errors.tooLarge("%s needs more than the %s that %s may use. Make it smaller."
                    .formatted(what, resource.format(own), operator ? "the daemon" : "a key"));
        }
        synchronized (this) {
            long next = used(key, resource) + more;
            long shared = next <= own / LITTLE ? all - all / 16 : need == Need.SPARE ? all / 2 : all - all / 4;
            if (operator && need == Need.NORMAL) {
                shared = all;
            }
            if (!operator && next > (need == Need.SPARE ? own / 2 : own)) {
                return Errors.overQuota("%s does not fit in this key's budget of %s. %s"
                        .formatted(what, resource.format(own), resource.advice));
            } else if (used(resource) + more > shared) {
                return Errors.overQuota("%s does not fit in the daemon's budget of %s, which all keys share. %s"
                        .formatted(what, resource.format(all), resource.advice));
            }
            count(key, resource, more);
            return null;
        }
    }

    synchronized void count(String key, Resource resource, long change) {
        var account = new Account(key, resource);
        ofDaemon.merge(resource, change, Long::sum);
        ofKeys.merge(account, change, Long::sum);
        ofKeys.remove(account, 0L);
    }
}
