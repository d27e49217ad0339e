package dev.glovebox.policy.mcp;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** The MCP servers in a configuration file of Claude Desktop, Claude Code, Cursor or VS Code. */
public final class ClientConfig {
    /** The largest file that is read. Claude Code keeps its history in the same one. */
    public static final int MAX_SIZE = 32 << 20;

    private final JsonNode root;

    /** What import needs to know of the machine that the file is on. */
    public interface Host {
        /** A path from the file as an absolute one. A relative one starts at {@code cwd}, or else at the project. */
        String resolve(@Nullable String cwd, String path);

        /** Whether a folder holds the source of a Python module. */
        boolean hasModule(String folder, String module);
    }

    /** What became of one entry. */
    public sealed interface Entry {
        /**
         * A server that Glovebox can run.
         *
         * @param secrets the values that were taken out of the manifest, by the names that it has for them
         */
        record Drafted(String name, String manifest, Map<String, String> secrets, List<String> notes) implements Entry {
            @Override
            public String toString() {
                return name;
            }
        }

        /** An entry that starts no program, and so is not Glovebox's concern. */
        record Skipped(String message) implements Entry {}

        /** An entry whose launch is not allowed. */
        record Refused(String message) implements Entry {}
    }

    private ClientConfig(JsonNode root) {
        this.root = root;
    }

    public static ClientConfig parse(byte[] text) {
        ClientConfig config = new ClientConfig(Jsonc.parse(text));
        if (config.listed().isEmpty()) {
            throw Errors.invalid(
                    "The file lists no servers under `mcpServers` or `servers`. Name your client's MCP configuration.");
        }
        return config;
    }

    /** Drafts a manifest for each server. No secret gets one of the names that are taken. */
    public List<Entry> draft(Host host, Set<String> takenSecrets) {
        Set<String> secrets = new HashSet<>(takenSecrets);
        Map<String, JsonNode> seen = new HashMap<>();
        List<Entry> entries = new ArrayList<>();
        for (Listed listed : listed()) {
            String title = "Server '%s'".formatted(SafeText.line(listed.name()));
            JsonNode server = listed.server();
            try {
                String skip = reasonToSkip(server);
                if (skip != null) {
                    entries.add(new Entry.Skipped(title + " is left as it is: " + skip + "."));
                    continue;
                }
                String name = McpNames.serverLike(listed.name());
                JsonNode namesake = seen.putIfAbsent(name, server);
                if (namesake == null) {
                    Entry.Drafted drafted = new ServerImport(name, secrets).draft(server, listed.project(), host);
                    secrets.addAll(drafted.secrets().keySet());
                    entries.add(drafted);
                } else if (!namesake.equals(server)) {
                    throw McpNames.refusal(
                            name, "another server in the file has that name. Rename one in a copy of the file");
                }
            } catch (GloveboxException e) {
                entries.add(new Entry.Refused(title + ": " + e.getMessage()));
            }
        }
        return entries;
    }

    /** The same client's configuration for these servers, once Glovebox runs them. */
    public String pointingAt(String command, Map<String, String> env, List<String> servers) {
        ObjectNode config = JsonNodeFactory.instance.objectNode();
        boolean settings = root.path("mcp").has("servers") || root.has("mcp.servers");
        boolean vsCode = settings || root.has("servers");
        ObjectNode list = (settings ? config.putObject("mcp") : config).putObject(vsCode ? "servers" : "mcpServers");
        for (String server : servers) {
            ObjectNode entry = list.putObject(server);
            if (vsCode) {
                entry.put("type", "stdio");
            }
            ArrayNode args = entry.put("command", command).putArray("args");
            Stream.of("mcp", "serve", "--server", server).forEach(args::add);
            env.forEach((name, value) -> entry.withObjectProperty("env").put(name, value));
        }
        return config.toPrettyString();
    }

    private static @Nullable String reasonToSkip(JsonNode server) {
        if (server.path("disabled").asBoolean(false)) {
            return "it is disabled";
        }
        if (!server.has("command") && (server.has("url") || server.has("serverUrl"))) {
            return "it is remote, so it runs no code here";
        }
        return CommandLine.program(server.path("command").asString("")).equals(McpNames.OWN_SERVER)
                ? "it points at Glovebox already"
                : null;
    }

    private record Listed(
            String name, JsonNode server, @Nullable String project) {}

    private List<Listed> listed() {
        List<Listed> all = new ArrayList<>();
        for (String place : List.of("/mcpServers", "/servers", "/mcp/servers", "/mcp.servers")) {
            root.at(place).forEachEntry((name, server) -> all.add(new Listed(name, server, null)));
        }
        root.path("projects")
                .forEachEntry((project, settings) -> settings.path("mcpServers")
                        .forEachEntry((name, server) -> all.add(new Listed(name, server, project))));
        return all;
    }
}
