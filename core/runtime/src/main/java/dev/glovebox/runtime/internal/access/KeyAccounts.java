package dev.glovebox.runtime.internal.access;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.support.Principals;
import dev.glovebox.channel.Account;
import dev.glovebox.channel.Guest;
import dev.glovebox.ledger.Keys;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Charges the links and streams to guests to their keys' budgets, and ends a key's streams when the key ends. */
public final class KeyAccounts {
    private record OpenStream(String key, Consumer<GloveboxException> end) {}

    private record Charged(Charge charge, Runnable forget) implements Account.Share {
        @Override
        public void add(long bytes) {
            charge.add(bytes);
        }

        @Override
        public void release(long bytes) {
            charge.release(bytes);
        }

        @Override
        public void takeTurn() {
            charge.takeTurn();
        }

        @Override
        public void close() {
            charge.close();
            forget.run();
        }
    }

    private final Ledger ledger;
    private final Set<OpenStream> streams = ConcurrentHashMap.newKeySet();

    public KeyAccounts(Ledger ledger) {
        this.ledger = ledger;
        ledger.keys()
                .onRevoke(key -> streams.stream()
                        .filter(stream -> stream.key.equals(key))
                        .forEach(stream -> stream.end.accept(Keys.hasEnded())));
    }

    /** For the streams that a caller opens. */
    public Account of(Principal caller) {
        return (bytes, end) -> {
            Charge charge = ledger.budgets().of(caller).take(Resource.HEAP, bytes, "This call to a sandbox");
            var stream = new OpenStream(Principals.keyId(caller), end);
            var share = new Charged(charge, () -> streams.remove(stream));
            // In this order, a key that ends meanwhile is seen either here or by the listener.
            streams.add(stream);
            if (!ledger.keys().isLive(stream.key)) {
                share.close();
                throw Keys.hasEnded();
            }
            return share;
        };
    }

    /** For the link to a machine that runs already. It stays when the key ends, since the sandbox does. */
    public Account.Share linkOf(Principal owner) {
        Charge charge = ledger.budgets().of(owner).charge(Resource.HEAP, "Data for a sandbox");
        charge.force(Guest.LINK_HEAP);
        return new Charged(charge, () -> {});
    }
}
