package dev.glovebox.channel;

import dev.glovebox.api.GloveboxException;
import java.util.function.Consumer;

/** Pays for the heap that one caller's streams take, and ends them when that caller's rights end. */
public interface Account {
    /** For the host's own requests, which are few and brief. */
    Account FREE = (_, _) -> Share.FREE;

    /**
     * Admits a stream, or throws the refusal.
     *
     * @param end may be called from any thread, to end the stream with a reason
     */
    Share open(long bytes, Consumer<GloveboxException> end);

    /** The heap that one stream or one link holds. A link's lock is held around each call. */
    interface Share {
        Share FREE = new Share() {
            @Override
            public void add(long bytes) {}

            @Override
            public void release(long bytes) {}

            @Override
            public void close() {}
        };

        /** Throws the refusal if there is no room. */
        void add(long bytes);

        void release(long bytes);

        /** Waits briefly if the caller has many streams at work. Only for this call, no lock is held. */
        default void takeTurn() {}

        /** May be called more than once. */
        void close();
    }
}
