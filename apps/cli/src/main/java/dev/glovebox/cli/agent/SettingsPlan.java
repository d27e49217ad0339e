package dev.glovebox.cli.agent;

import dev.glovebox.policy.error.InputErrors;
import dev.glovebox.policy.yaml.Yaml;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which of the user's settings a preset takes along. Paths are below the home folder, on the host and in the guest.
 *
 * @param moved for a path, where it lies on the host while a variable is set, such as {@code $CODEX_HOME}
 * @param copy files and folders that go as they are
 * @param filter JSON and TOML files, of which only some keys go
 */
public record SettingsPlan(Map<String, String> moved, List<String> copy, Map<String, Filter> filter) {
    static final SettingsPlan NONE = new SettingsPlan(Map.of(), List.of(), Map.of());

    private static final Pattern PLACE = Pattern.compile("\\$([A-Za-z_]\\w*)((?:/.*)?)");

    /**
     * One structured file.
     *
     * @param keep dotted names, in which {@code *} is any one key
     * @param set what the guest's file holds whatever the user's says
     */
    public record Filter(List<String> keep, @Nullable Yaml set) {}

    static SettingsPlan parse(Yaml node) {
        node.only("moved", "copy", "filter");
        Map<String, String> moved = new TreeMap<>(Comparator.reverseOrder());
        node.get("moved")
                .ifPresent(all -> all.entries().forEach((path, place) -> {
                    if (!PLACE.matcher(place.text()).matches()) {
                        throw place.error("a place starts with a variable, as in $XDG_CONFIG_HOME/app.");
                    }
                    moved.put(place.withLine(() -> path(path)), place.text());
                }));
        Map<String, Filter> filter = new LinkedHashMap<>();
        node.get("filter")
                .ifPresent(all -> all.entries().forEach((path, file) -> {
                    file.only("keep", "set");
                    if (!path.matches(".*\\.(jsonc?|toml)")) {
                        throw file.error("only files that end in .json, .jsonc or .toml can be filtered.");
                    }
                    filter.put(
                            file.withLine(() -> path(path)),
                            new Filter(
                                    file.list("keep").stream().map(Yaml::text).toList(),
                                    file.get("set")
                                            .filter(set -> !set.entries().isEmpty())
                                            .orElse(null)));
                }));
        return new SettingsPlan(
                moved,
                node.list("copy").stream()
                        .map(path -> path.as(SettingsPlan::path))
                        .toList(),
                filter);
    }

    /** Where a path lies on this host. The longest entry of {@code moved} whose variable is set decides. */
    Path onHost(String path, Map<String, String> environment) {
        for (Map.Entry<String, String> move : moved.entrySet()) {
            Matcher place = PLACE.matcher(move.getValue());
            String value = place.matches() ? environment.getOrDefault(place.group(1), "") : "";
            if (!value.isEmpty() && (path + "/").startsWith(move.getKey() + "/")) {
                return Path.of(
                        value + place.group(2) + path.substring(move.getKey().length()));
            }
        }
        return AgentSettings.home(environment).resolve(path);
    }

    private static String path(String typed) {
        String path = typed.strip().replaceAll("^~/|/$", "");
        if (Stream.of(path.split("/", -1)).anyMatch(name -> name.matches("\\.{0,2}|.*\\p{Cntrl}.*"))) {
            throw InputErrors.invalid(typed, "is not a path below the home folder, such as .config/app/settings.json.");
        }
        return path;
    }
}
