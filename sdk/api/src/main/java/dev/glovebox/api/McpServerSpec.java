package dev.glovebox.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An MCP server to install and inspect.
 *
 * @param manifest its text
 * @param directory the manifest's folder on the daemon's host, where its {@code ca} paths start
 * @param folder for a local server, the SHA-256 that the upload of its folder gave
 * @param entry for a local server, the path in that folder of the file to run
 * @param isolation the levels that the caller accepts, most wanted first; the one that is used is pinned
 */
public record McpServerSpec(
        String manifest,
        @Nullable String directory,
        @Nullable String folder,
        @Nullable String entry,
        List<Isolation> isolation) {
    public McpServerSpec {
        isolation = isolation == null ? List.of() : List.copyOf(isolation);
    }
}
