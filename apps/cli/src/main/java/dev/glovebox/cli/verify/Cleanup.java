package dev.glovebox.cli.verify;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Progress;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;

/** Removes what a verification made, newest first, when it is closed or the process is told to end. */
final class Cleanup implements AutoCloseable {
    private final Deque<Closeable> removals = new ArrayDeque<>();
    private final Progress complaints;
    private boolean closed;

    /** Makes something, or fails and leaves nothing. */
    interface Maker<T> {
        T make() throws IOException;
    }

    /** Undoes a {@link Maker}. */
    interface Remover<T> {
        void remove(T made) throws IOException;
    }

    Cleanup(Progress complaints) {
        this.complaints = complaints;
        Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    }

    /** A signal waits for the making, so that it cannot fall between that and the note to remove it. */
    synchronized <T> T own(Maker<T> maker, Remover<T> remover) throws IOException {
        if (closed) {
            throw new IOException("The verification was interrupted.");
        }
        T made = maker.make();
        removals.push(() -> remover.remove(made));
        return made;
    }

    @Override
    public synchronized void close() {
        closed = true;
        while (!removals.isEmpty()) {
            try {
                removals.pop().close();
            } catch (IOException | GloveboxException e) {
                complaints.step("Something of the verification may be left: " + e.getMessage());
            }
        }
    }
}
