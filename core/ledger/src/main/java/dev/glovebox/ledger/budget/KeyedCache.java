package dev.glovebox.ledger.budget;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Principal;
import dev.glovebox.api.support.Principals;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A cache on the budget. A key's new entries push out its own least recently used ones, and never another key's. */
public final class KeyedCache<K, V> {
    private record Weighed<V>(V value, long bytes) {}

    private record Part<K, V>(Charge charge, LinkedHashMap<K, Weighed<V>> entries) {}

    private final Budgets budgets;
    private final long mostForAKey;

    @GuardedBy("this")
    private final Map<String, Part<K, V>> parts = new HashMap<>();

    public KeyedCache(Budgets budgets, long mostForAKey) {
        this.budgets = budgets;
        this.mostForAKey = mostForAKey;
    }

    public synchronized @Nullable V get(Principal caller, K name) {
        Part<K, V> part = parts.get(Principals.keyId(caller));
        Weighed<V> entry = part == null ? null : part.entries.get(name);
        return entry == null ? null : entry.value;
    }

    /** False if it does not fit, even alone. */
    public synchronized boolean put(Principal caller, K name, V value, long bytes) {
        remove(caller, name);
        Part<K, V> part = parts.computeIfAbsent(
                Principals.keyId(caller),
                key -> new Part<>(
                        budgets.ofKey(key).charge(Resource.HEAP, "A cache"), new LinkedHashMap<>(16, 0.75f, true)));
        while (part.charge.amount() + bytes > mostForAKey || !part.charge.addIfSpare(bytes)) {
            if (bytes > mostForAKey || part.entries.isEmpty()) {
                return false;
            }
            part.charge.release(part.entries.pollFirstEntry().getValue().bytes);
        }
        part.entries.put(name, new Weighed<>(value, bytes));
        return true;
    }

    public synchronized void remove(Principal caller, K name) {
        Part<K, V> part = parts.get(Principals.keyId(caller));
        Weighed<V> entry = part == null ? null : part.entries.remove(name);
        if (part != null && entry != null) {
            part.charge.release(entry.bytes);
        }
    }

    /** Drops all that a key has here. Pass this to {@code Keys.onRevoke}. */
    public synchronized void forget(String key) {
        Part<K, V> part = parts.remove(key);
        if (part != null) {
            part.charge.close();
        }
    }
}
