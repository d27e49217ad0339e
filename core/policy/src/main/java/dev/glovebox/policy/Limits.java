package dev.glovebox.policy;

import dev.glovebox.api.Durations;
import dev.glovebox.api.Sizes;
import dev.glovebox.policy.yaml.Yaml;
import dev.glovebox.policy.yaml.YamlWriter;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The resources that a sandbox may have, and how many sandboxes a key may keep. Null is no limit. Sizes are in bytes.
 *
 * @param running how many of a key's sandboxes may run at once
 * @param paused how many of them may be paused
 */
public record Limits(
        @Nullable Integer cpus,
        @Nullable Long memory,
        @Nullable Long disk,
        @Nullable Duration lifetime,
        @Nullable Integer running,
        @Nullable Integer paused) {

    public static final Limits NONE = new Limits(null, null, null, null, null, null);

    /** The lower of each pair. */
    public Limits and(Limits other) {
        return new Limits(
                lower(cpus, other.cpus),
                lower(memory, other.memory),
                lower(disk, other.disk),
                lower(lifetime, other.lifetime),
                lower(running, other.running),
                lower(paused, other.paused));
    }

    static Limits parse(Yaml node) {
        node.only("cpus", "memory", "disk", "lifetime", "running", "paused");
        return new Limits(
                node.get("cpus").map(value -> value.integer(1, 1024)).orElse(null),
                node.get("memory").map(Yaml::size).orElse(null),
                node.get("disk").map(Yaml::size).orElse(null),
                node.get("lifetime").map(value -> value.as(Durations::parse)).orElse(null),
                node.get("running").map(value -> value.integer(0, 1_000_000)).orElse(null),
                node.get("paused").map(value -> value.integer(0, 1_000_000)).orElse(null));
    }

    YamlWriter toYaml() {
        return new YamlWriter()
                .put("cpus", cpus)
                .put("memory", size(memory))
                .put("disk", size(disk))
                .put("lifetime", lifetime == null ? null : Durations.format(lifetime))
                .put("running", running)
                .put("paused", paused);
    }

    private static @Nullable String size(@Nullable Long bytes) {
        if (bytes == null) {
            return null;
        }
        return Sizes.parse(Sizes.format(bytes)) == bytes ? Sizes.format(bytes) : bytes + "B";
    }

    private static <T extends Comparable<T>> @Nullable T lower(@Nullable T a, @Nullable T b) {
        return a == null || (b != null && b.compareTo(a) < 0) ? b : a;
    }
}
