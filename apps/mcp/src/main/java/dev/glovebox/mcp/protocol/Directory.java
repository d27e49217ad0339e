package dev.glovebox.mcp.protocol;

import dev.glovebox.api.Principal;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Finds what an endpoint offers. */
public interface Directory {
    /** What the caller may use right now: one server or, with a null name, all of them. */
    Service find(Principal caller, @Nullable String server);

    /** Completes when some server's lists may have changed. */
    CompletableFuture<Void> nextChange();

    /** Says that a client has ended the conversation that {@link McpCall#session} names. */
    default void sessionEnded(String session) {}
}
