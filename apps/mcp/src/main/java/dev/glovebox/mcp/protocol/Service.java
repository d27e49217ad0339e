package dev.glovebox.mcp.protocol;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/** One server as one caller may use it, in terms that all protocol versions share. */
public interface Service {
    /** Which of {@link Protocol#FEATURES} the server has. */
    default Set<String> features() {
        return Set.of();
    }

    @Nullable
    String instructions();

    List<ObjectNode> tools();

    default List<ObjectNode> prompts() {
        return List.of();
    }

    /** Answers a tool call, or a request for a prompt, a completion or resources. */
    ObjectNode serve(String method, ObjectNode params, McpCall call);

    /** Says that a client has connected, so calls are likely. It must not wait. */
    default void expectCalls() {}
}
