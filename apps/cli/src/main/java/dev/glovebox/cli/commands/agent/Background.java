package dev.glovebox.cli.commands.agent;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** A step that runs beside the caller's next ones. */
final class Background<T> {
    private final FutureTask<T> task;

    private Background(Callable<T> step) {
        task = new FutureTask<>(step);
    }

    static <T> Background<T> start(Callable<T> step) {
        var background = new Background<>(step);
        Thread.ofPlatform().daemon().start(background.task);
        return background;
    }

    /** Waits for the result, or throws what the step threw. */
    T get() throws IOException {
        try {
            return Objects.requireNonNull(Uninterruptibles.getUninterruptibly(task));
        } catch (ExecutionException e) {
            Throwable cause = Objects.requireNonNull(e.getCause());
            Throwables.throwIfInstanceOf(cause, IOException.class);
            Throwables.throwIfUnchecked(cause);
            throw new IllegalStateException(e);
        }
    }
}
