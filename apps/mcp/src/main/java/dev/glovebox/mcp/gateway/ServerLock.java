package dev.glovebox.mcp.gateway;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * What is stored about one server.
 *
 * @param proposed what {@code mcp add} found, until the operator accepts or rejects it
 * @param quarantine the definitions that were seen to differ from the pinned ones, as last seen
 */
record ServerLock(
        int format,
        String name,
        @Nullable Pin pinned,
        @Nullable Pin proposed,
        Map<String, JsonNode> quarantine) {
    static final int FORMAT = 1;

    static ServerLock empty(String name) {
        return new ServerLock(FORMAT, name, null, null, Map.of());
    }

    ServerLock proposing(@Nullable Pin pin) {
        return new ServerLock(FORMAT, name, pinned, pin, quarantine);
    }

    ServerLock pinning(Pin pin) {
        return new ServerLock(FORMAT, name, pin, null, Map.of());
    }

    /** A change stays in quarantine even if the server takes it back. */
    ServerLock quarantining(Map<String, JsonNode> changes) {
        Map<String, JsonNode> all = new LinkedHashMap<>(quarantine);
        all.putAll(changes);
        return new ServerLock(FORMAT, name, pinned, proposed, all);
    }

    /** What accepting would pin, or null if nothing waits. */
    @Nullable
    Pin candidate() {
        return proposed != null || pinned == null || quarantine.isEmpty() ? proposed : pinned.with(quarantine);
    }

    Stream<Code> codes() {
        return Stream.concat(Stream.ofNullable(pinned), Stream.ofNullable(proposed))
                .map(Pin::code);
    }
}
