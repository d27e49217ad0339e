package dev.glovebox.policy.decision;

import dev.glovebox.policy.EgressRoute;
import dev.glovebox.policy.request.Request;
import org.jspecify.annotations.Nullable;

/** What to do with an HTTP request. A {@code rule} is named as YAML on one line, without its route. */
public sealed interface Verdict {
    /** Send it. */
    record Allow(String rule, EgressRoute route) implements Verdict {}

    /** Hold it for an approval. The summary says what it would do, such as the branches of a push. */
    record Ask(String rule, EgressRoute route, String summary) implements Verdict {}

    /** Refuse it. The reason is for the guest, and says which rule is missing, or which rule refuses. */
    record Deny(@Nullable String rule, String reason) implements Verdict {
        /** Whether a further rule would let the request through. */
        public boolean lacksRule() {
            return reason.startsWith(Verdicts.NO_RULE);
        }
    }

    /** Read the body until it ends or has this many bytes, and decide again {@link Request#withBody with it}. */
    record NeedsBody(int limit) implements Verdict {}
}
