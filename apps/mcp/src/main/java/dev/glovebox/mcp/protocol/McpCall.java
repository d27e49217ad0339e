package dev.glovebox.mcp.protocol;

import dev.glovebox.api.Isolation;
import dev.glovebox.ledger.budget.Charge;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A request that is being served, with the channel to the client that sent it. */
public interface McpCall extends Waiting {
    /** Names the client's conversation: its connection where the transport has one, and otherwise its key. */
    String session();

    /** The isolation levels that the client accepts for its own sandboxes. Empty leaves it to the policy. */
    List<Isolation> isolation();

    /** The heap that the call holds, until its work has ended and its answer is written. */
    Charge charge();

    boolean canElicit();

    boolean wantsProgress();

    /** The least severe log messages that the client wants, or null for none. */
    @Nullable
    String logLevel();

    /** Passes on a progress notification, under the client's own token. It never waits. */
    void progress(ObjectNode params);

    /** Passes on a log message if the client wants it. It never waits. */
    void log(ObjectNode params);

    /** Has the client show forms to its user, and returns the answers under the same keys. */
    Map<String, JsonNode> elicit(Map<String, ObjectNode> forms, Duration limit) throws TimeoutException;

    default JsonNode elicit(String key, ObjectNode form, Duration limit) throws TimeoutException {
        return Objects.requireNonNull(elicit(Map.of(key, form), limit).get(key));
    }

    /** Throws {@link Cancelled} if the client has given up. */
    void checkWanted();

    /** The client no longer wants an answer. */
    final class Cancelled extends RuntimeException {
        public Cancelled() {
            super("The client cancelled the call.", null, false, false);
        }
    }
}
