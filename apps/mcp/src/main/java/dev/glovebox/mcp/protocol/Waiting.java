package dev.glovebox.mcp.protocol;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;

/** A way to wait that can be cut short. */
public interface Waiting {
    /** Waits for a result. If the client cancels first, or its key ends, it throws {@link McpCall.Cancelled}. */
    <T> T await(CompletableFuture<T> result, Duration limit) throws TimeoutException;
}
