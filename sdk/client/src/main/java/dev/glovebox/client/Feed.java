package dev.glovebox.client;

/** Things as they happen. One thread reads, and any thread may close it. */
public final class Feed<T> implements AutoCloseable {
    private final Events events;
    private final String name;
    private final Class<T> type;

    Feed(Events events, String name, Class<T> type) {
        this.events = events;
        this.name = name;
        this.type = type;
    }

    /** Waits for the next one. It throws once the feed is closed or the daemon has gone. */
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
