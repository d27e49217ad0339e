package dev.glovebox.mcp.gateway.pool;

import dev.glovebox.mcp.protocol.Futures;
import java.time.Duration;
import java.util.concurrent.Executor;

/** Runs the work that no call waits for. A test supplies its own, to decide when each task runs. */
public interface BackgroundTasks extends Executor {
    /** Gives each task a virtual thread. */
    BackgroundTasks THREADS = Futures::later;

    void schedule(Duration delay, Runnable task);

    @Override
    default void execute(Runnable task) {
        schedule(Duration.ZERO, task);
    }
}
