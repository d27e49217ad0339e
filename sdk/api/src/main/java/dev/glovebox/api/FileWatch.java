package dev.glovebox.api;

/** The changes in a guest's directory, as they happen. */
public interface FileWatch extends AutoCloseable {
    /** Waits for the next change. It throws once the directory is gone, or if changes came too fast to keep. */
    Event next();

    /** Stops watching, and wakes a thread that waits. */
    @Override
    void close();

    /**
     * One change.
     *
     * @param name relative to the watched directory
     */
    record Event(Kind kind, String name) {}

    /** What happened. A move is {@code RENAME} of the old name and {@code CREATE} of the new one. */
    enum Kind {
        CREATE,
        WRITE,
        REMOVE,
        RENAME,
        CHMOD
    }
}
