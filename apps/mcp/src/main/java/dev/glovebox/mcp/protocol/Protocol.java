package dev.glovebox.mcp.protocol;

import java.util.List;
import java.util.Objects;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** The versions of MCP. Legacy ones open with a handshake; the modern one repeats it in each request's metadata. */
public final class Protocol {
    public static final String MODERN = "2026-07-28";

    /** Newest first. */
    public static final List<String> LEGACY = List.of("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05");

    public static final String VERSION = "io.modelcontextprotocol/protocolVersion";
    public static final String CAPABILITIES = "io.modelcontextprotocol/clientCapabilities";
    public static final String CLIENT_INFO = "io.modelcontextprotocol/clientInfo";
    public static final String SERVER_INFO = "io.modelcontextprotocol/serverInfo";
    public static final String LOG_LEVEL = "io.modelcontextprotocol/logLevel";
    static final String SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId";

    /** The capabilities of a server, besides tools, that Glovebox passes on. */
    public static final List<String> FEATURES = List.of("prompts", "resources", "completions", "logging");

    /** Least severe first. */
    static final List<String> LOG_LEVELS =
            List.of("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency");

    private Protocol() {}

    /** How Glovebox names itself to a peer. */
    public static ObjectNode identity() {
        String version = Protocol.class.getPackage().getImplementationVersion();
        return McpJson.object().put("name", "glovebox").put("version", Objects.requireNonNullElse(version, "dev"));
    }

    static ArrayNode versions() {
        ArrayNode versions = McpJson.object().arrayNode().add(MODERN);
        LEGACY.forEach(versions::add);
        return versions;
    }
}
