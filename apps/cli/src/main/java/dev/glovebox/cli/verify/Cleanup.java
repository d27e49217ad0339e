package dev.glovebox.cli.verify;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Progress;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import org.apache.commons.io.function.IOConsumer;
import org.apache.commons.io.function.IOSupplier;

/** Removes what a verification made, newest first, when it is closed or the process is told to end. */
final class Cleanup implements AutoCloseable {
    private final Progress complaints;

    @GuardedBy("this")
    private final Deque<Closeable> removals = new ArrayDeque<>();

    @GuardedBy("this")
    private boolean closed;

    Cleanup(Progress complaints) {
        this.complaints = complaints;
        Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    }

    /** Makes something and notes how to remove it, with no signal in between. A failed maker must leave nothing. */
    synchronized <T> T own(IOSupplier<T> maker, IOConsumer<T> remover) throws IOException {
        if (closed) {
            throw new IOException("The verification was interrupted.");
        }
        T made = maker.get();
        removals.push(() -> remover.accept(made));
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
