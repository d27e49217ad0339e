package dev.glovebox.policy.decision;

import dev.glovebox.policy.EgressRoute;
import org.jspecify.annotations.Nullable;

/** What to do with a new connection. */
public sealed interface Admission {
    /** Pass its bytes on unread. */
    record Tunnel(String rule, EgressRoute route) implements Admission {}

    /** Read it as HTTP, and judge each request. */
    record Inspect() implements Admission {}

    /** No request on it could pass. It may still be read, to answer with the reason. */
    record Refuse(@Nullable String rule, String reason) implements Admission {}
}
