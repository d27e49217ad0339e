package dev.glovebox.mcp.gateway;

import dev.glovebox.api.Isolation;
import dev.glovebox.mcp.protocol.Json;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/**
 * Everything that the operator reviews together.
 *
 * @param manifest its text
 * @param directory the manifest's folder on the host, where its {@code ca} paths start
 * @param features the server's capabilities that the gateway passes on
 * @param hashes the SHA-256 of each definition's RFC 8785 form
 */
record Pin(
        String manifest,
        String directory,
        Code code,
        Isolation isolation,
        List<String> features,
        Definitions definitions,
        Map<String, String> hashes) {

    Pin with(Map<String, JsonNode> changes) {
        Definitions changed = definitions.with(changes);
        return new Pin(manifest, directory, code, isolation, features, changed, changed.hashes());
    }

    String digest() {
        return Json.exactHash(LockFiles.tree(this));
    }
}
