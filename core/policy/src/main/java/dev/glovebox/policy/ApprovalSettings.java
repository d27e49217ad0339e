package dev.glovebox.policy;

import dev.glovebox.api.Durations;
import dev.glovebox.policy.yaml.Yaml;
import dev.glovebox.policy.yaml.YamlWriter;
import java.time.Duration;

/**
 * How requests wait for an approval.
 *
 * @param elicitation whether an approval given in an MCP client's own prompt counts
 */
public record ApprovalSettings(Mode mode, Duration expire, boolean elicitation) {
    public static final ApprovalSettings DEFAULT = new ApprovalSettings(Mode.HOLD, Duration.ofHours(1), false);

    /** What the client sees meanwhile. */
    public enum Mode {
        /** Its request stays open. */
        HOLD,
        /** Its request is refused at once. Once it is approved, the same request passes. */
        DENY
    }

    static ApprovalSettings parse(Yaml node) {
        node.only("mode", "expire", "elicitation");
        return new ApprovalSettings(
                node.choice("mode", DEFAULT.mode),
                node.get("expire").map(value -> value.as(Durations::parse)).orElse(DEFAULT.expire),
                node.get("elicitation").map(Yaml::bool).orElse(DEFAULT.elicitation));
    }

    YamlWriter toYaml() {
        return new YamlWriter()
                .put("mode", mode)
                .put("expire", Durations.format(expire))
                .flag("elicitation", elicitation);
    }
}
