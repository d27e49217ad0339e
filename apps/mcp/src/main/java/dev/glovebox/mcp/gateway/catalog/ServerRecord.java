package dev.glovebox.mcp.gateway.catalog;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * The content of one server's lock file.
 *
 * @param proposed what {@code mcp add} found, until the operator accepts or rejects it
 * @param quarantine the definitions that were seen to differ from the pinned ones, as last seen
 */
public record ServerRecord(
        int format,
        String name,
        @Nullable Pin pinned,
        @Nullable Pin proposed,
        Map<String, JsonNode> quarantine) {
    static final int FORMAT = 1;

    public static ServerRecord empty(String name) {
        return new ServerRecord(FORMAT, name, null, null, Map.of());
    }

    public ServerRecord proposing(@Nullable Pin pin) {
        return new ServerRecord(FORMAT, name, pinned, pin, quarantine);
    }

    public ServerRecord pinning(Pin pin) {
        return new ServerRecord(FORMAT, name, pin, null, Map.of());
    }

    /** A change stays in quarantine even if the server takes it back. */
    ServerRecord quarantining(Map<String, JsonNode> changes) {
        Map<String, JsonNode> all = new LinkedHashMap<>(quarantine);
        all.putAll(changes);
        return new ServerRecord(FORMAT, name, pinned, proposed, all);
    }

    /** What accepting would pin, or null if nothing waits. */
    public @Nullable Pin candidate() {
        return proposed != null || pinned == null || quarantine.isEmpty() ? proposed : pinned.with(quarantine);
    }

    Stream<InstalledCode> codes() {
        return Stream.concat(Stream.ofNullable(pinned), Stream.ofNullable(proposed))
                .map(Pin::code);
    }
}
