package dev.glovebox.policy;

import dev.glovebox.policy.yaml.Yaml;
import dev.glovebox.policy.yaml.YamlWriter;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * An entry of {@code mcp}: a server that a key may use.
 *
 * @param tools null for all of them
 */
public record McpAccess(String server, @Nullable List<String> tools) {
    /** The server that has Glovebox's own tools. */
    public static final String GLOVEBOX = "glovebox";

    static McpAccess parse(Yaml node) {
        node.only("server", "tools");
        return new McpAccess(
                node.require("server").text().toLowerCase(Locale.ROOT),
                node.get("tools")
                        .map(tools -> tools.list().stream().map(Yaml::text).toList())
                        .orElse(null));
    }

    YamlWriter toYaml() {
        return new YamlWriter().put("server", server).put("tools", tools);
    }
}
