package dev.glovebox.cli.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.policy.RegistryKind;
import dev.glovebox.policy.RuleParser;
import dev.glovebox.policy.SecretBinding;
import dev.glovebox.policy.error.TypoAdvice;
import dev.glovebox.policy.yaml.Yaml;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The built-in presets, and the user's own. A file is read only when its preset is asked for. */
public final class Presets {
    private static final List<String> BUILT_IN = List.of("claude", "codex", "gemini", "opencode");
    private static final Pattern FILE = Pattern.compile("([a-z0-9]+(?:-[a-z0-9]+)*)\\.ya?ml");
    private static final List<String> KEYS = List.of(
            "version",
            "from",
            "description",
            "package",
            "install",
            "registries",
            "env",
            "before",
            "interactive",
            "unattended",
            "models",
            "egress",
            "settings");

    private final Path folder;

    Presets(Path folder) {
        this.folder = folder;
    }

    /** Those of this user, in {@code glovebox/presets} below the XDG configuration folder. */
    public static Presets load() {
        Path chosen = Path.of(System.getenv().getOrDefault("XDG_CONFIG_HOME", ""));
        Path config = chosen.isAbsolute()
                ? chosen
                : AgentSettings.home(System.getenv()).resolve(".config");
        return new Presets(config.resolve("glovebox/presets"));
    }

    /** By name. */
    public List<Preset> all() {
        return names().stream().map(this::get).toList();
    }

    public Preset get(String name) {
        Path file = files().get(name);
        if (file == null && !BUILT_IN.contains(name)) {
            throw Errors.invalid(
                    "There is no preset '%s'. %s To add one, write NAME.yaml in %s.",
                    SafeText.line(name), TypoAdvice.advice(name, names()), folder);
        }
        if (file == null) {
            return parse(name, List.of(builtIn(name)));
        }
        Yaml own = YamlFiles.read(file, KEYS);
        Optional<Yaml> from = own.get("from");
        if (from.isPresent() && !BUILT_IN.contains(from.get().text())) {
            throw from.get()
                    .error("'from' names a built-in preset. "
                            + TypoAdvice.advice(from.get().text(), BUILT_IN));
        }
        String parent = from.map(Yaml::text).orElse(name);
        return parse(name, BUILT_IN.contains(parent) ? List.of(own, builtIn(parent)) : List.of(own));
    }

    private List<String> names() {
        return Stream.concat(BUILT_IN.stream(), files().keySet().stream())
                .distinct()
                .sorted()
                .toList();
    }

    private Map<String, Path> files() {
        Map<String, Path> found = new HashMap<>();
        try (Stream<Path> files = Files.list(folder)) {
            files.sorted().forEach(file -> {
                Matcher name = FILE.matcher(String.valueOf(file.getFileName()).toLowerCase(Locale.ROOT));
                if (name.matches() && found.put(name.group(1), file) != null) {
                    throw Errors.invalid("%s has two files for the preset %s. Keep one.", folder, name.group(1));
                }
            });
        } catch (NoSuchFileException _) {
            // The user has none.
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return found;
    }

    private static Yaml builtIn(String name) {
        try (InputStream file = Objects.requireNonNull(Presets.class.getResourceAsStream(name + ".yaml"))) {
            return YamlFiles.parse("The preset " + name, new String(file.readAllBytes(), UTF_8), KEYS);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A key counts from the first file that has it, but for the entries of {@code env}, which add up. */
    private static Preset parse(String name, List<Yaml> files) {
        Function<String, Yaml> fileWith = key -> files.stream()
                .filter(file -> file.get(key).isPresent())
                .findFirst()
                .orElse(files.getFirst());
        Function<String, Optional<Yaml>> value = key -> fileWith.apply(key).get(key);
        Map<String, String> env = new HashMap<>();
        for (Yaml file : files) {
            file.get("env")
                    .ifPresent(all -> all.entries().forEach((key, text) -> {
                        if (!SecretBinding.NAME.matcher(key).matches()) {
                            throw text.error("the name of a variable has only letters, digits and underscores.");
                        }
                        env.putIfAbsent(key, text.text());
                    }));
        }
        Optional<String> script = value.apply("install").map(Yaml::text);
        var install = new Preset.Install(
                script.isPresent()
                        ? value.apply("package").map(Yaml::text).orElse("")
                        : fileWith.apply("package").require("package").text(),
                script.orElse("npm install --global \"$package\""),
                value.apply("registries")
                        .map(list -> list.list().stream()
                                .map(kind -> kind.choice(RegistryKind.class))
                                .toList())
                        .orElse(List.of(RegistryKind.NPM)));
        Yaml models = fileWith.apply("models").require("models");
        if (models.list().isEmpty()) {
            throw models.error("'models' is empty. Name the host, paths and keys of the agent's model.");
        }
        return new Preset(
                name,
                value.apply("description").map(Yaml::text).orElse(name),
                install,
                Map.copyOf(env),
                value.apply("before").map(Yaml::text).orElse(""),
                fileWith.apply("interactive").require("interactive").text(),
                fileWith.apply("unattended").require("unattended").text(),
                models.list().stream().map(Model::parse).toList(),
                fileWith.apply("egress").list("egress").stream()
                        .map(rule -> RuleParser.parse(rule))
                        .toList(),
                value.apply("settings").map(SettingsPlan::parse).orElse(SettingsPlan.NONE));
    }
}
