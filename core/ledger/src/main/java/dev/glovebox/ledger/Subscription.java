package dev.glovebox.ledger;

/** A listener's registration. Closing it removes the listener. */
public interface Subscription extends AutoCloseable {
    @Override
    void close();
}
