package dev.glovebox.client;

/** A live stream of approvals or audit records. One thread reads, and any thread may close the feed. */
public final class Feed<T> implements AutoCloseable {
    private final Events events;
    private final String name;
    private final Class<T> type;

    Feed(Events events, String name, Class<T> type) {
        this.events = events;
        this.name = name;
        this.type = type;
    }

    /** Waits for the next item. Throws once the feed is closed or the daemon has gone. */
    public T next() {
        while (true) {
            if (events.expect().equals(name)) {
                return events.value(type);
            }
        }
    }

    @Override
    public void close() {
        events.close();
    }
}
