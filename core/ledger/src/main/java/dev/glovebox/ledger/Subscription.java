package dev.glovebox.ledger;

/** A listener's place. Closing it ends the calls. */
public interface Subscription extends AutoCloseable {
    @Override
    void close();
}
