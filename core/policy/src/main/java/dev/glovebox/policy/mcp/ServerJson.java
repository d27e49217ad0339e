package dev.glovebox.policy.mcp;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.Errors;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Drafts a manifest from the {@code server.json} with which a publisher lists a server in an MCP registry. */
public final class ServerJson {
    private static final String REQUEST = "/_meta/io.modelcontextprotocol.registry~1publisher-provided/dev.glovebox";

    private ServerJson() {}

    /** Whether a file is a {@code server.json}, and not a manifest that is written as JSON. */
    public static boolean recognises(byte[] text) {
        try {
            JsonNode root = Jsonc.parse(text);
            return root.has("packages") || root.has("remotes");
        } catch (GloveboxException notJson) {
            return false;
        }
    }

    public static String draft(byte[] text) {
        JsonNode root = Jsonc.parse(text);
        String published = Jsonc.scalar(root.path("name"), "`name`");
        String name = McpNames.serverLike(published.substring(published.lastIndexOf('/') + 1));
        try {
            return draft(root, new Skeleton(name));
        } catch (GloveboxException e) {
            throw new GloveboxException(e.code(), "Server '%s': %s".formatted(name, e.getMessage()), e);
        }
    }

    private static String draft(JsonNode root, Skeleton skeleton) {
        JsonNode found = Stream.of("npm", "pypi", "oci")
                .flatMap(type -> root.path("packages")
                        .valueStream()
                        .filter(entry -> entry.path("registryType").asString("").equals(type)))
                .filter(entry -> entry.at("/transport/type").asString("stdio").equals("stdio"))
                .findFirst()
                .orElseThrow(() -> Errors.invalid("It lists no npm, pypi or oci package that runs on stdio."));
        CommandLine line = commandLine(found, skeleton);
        line.mounts().forEach(mount -> skeleton.volume(mount.source(), mount.path(), mount.readOnly()));
        skeleton.args.addAll(arguments(found.path("packageArguments"), skeleton));
        for (JsonNode variable : found.path("environmentVariables")) {
            String key = McpNames.variable(Jsonc.scalar(variable.path("name"), "A variable's name"));
            value(variable, key, skeleton).ifPresent(value -> skeleton.env.put(key, value));
        }
        root.at(REQUEST + "/egress").forEach(rule -> skeleton.egress.add(requested(rule)));
        for (JsonNode volume : root.at(REQUEST + "/volumes")) {
            String path = Jsonc.scalar(volume.path("path"), "A volume's path");
            skeleton.volume(path, path, !volume.path("mode").asString("").equals("rw"));
        }
        return skeleton.write(line.launch());
    }

    /** A publisher may ask for hosts. Secrets, private addresses and tunnels are for the operator to write. */
    private static String requested(JsonNode rule) {
        for (String key : rule.propertyNames()) {
            if (!Set.of("host", "port", "methods", "paths", "hostFromArg").contains(key)) {
                throw McpNames.refusal(key, "a publisher may ask only for host, port, methods, paths and hostFromArg");
            }
        }
        return rule.toString();
    }

    /** The runner's arguments go through the same grammar as a client's command line. */
    private static CommandLine commandLine(JsonNode found, Skeleton skeleton) {
        String type = found.path("registryType").asString();
        String runner = type.equals("npm") ? "npx" : type.equals("pypi") ? "uvx" : "docker";
        String hint = found.path("runtimeHint").asString(runner);
        if (!hint.equals(runner)) {
            throw McpNames.refusal(hint, "a package of type %s runs with %s".formatted(type, runner));
        }
        List<String> args = new ArrayList<>(arguments(found.path("runtimeArguments"), skeleton));
        String spec = Jsonc.scalar(found.path("identifier"), "`identifier`");
        if (!runner.equals("docker")) {
            spec += "@" + found.path("version").asString("latest");
        } else if (args.isEmpty() || !args.getFirst().equals("run")) {
            args.addFirst("run");
        }
        args.add(spec);
        CommandLine line = CommandLine.parse(runner, args);
        if (!line.args().isEmpty()) {
            throw McpNames.refusal(
                    args.get(args.size() - line.args().size() - 1), "runtimeArguments may not name another package");
        }
        return line;
    }

    private static List<String> arguments(JsonNode list, Skeleton skeleton) {
        List<String> args = new ArrayList<>();
        for (JsonNode argument : list) {
            boolean named = argument.path("type").asString("").equals("named");
            String label = argument.path(named ? "name" : "valueHint").asString("argument");
            boolean flag = named
                    && Stream.of("value", "default", "valueHint", "format", "isSecret", "isRequired", "description")
                            .noneMatch(argument::has);
            Optional<String> value = flag ? Optional.empty() : value(argument, label, skeleton);
            if (named && (flag || value.isPresent())) {
                args.add(label);
            }
            value.ifPresent(args::add);
        }
        return args;
    }

    private static Optional<String> value(JsonNode input, String label, Skeleton skeleton) {
        if (input.path("isSecret").asBoolean(false)) {
            String secret =
                    label.toUpperCase(Locale.ROOT).replaceAll("^[^A-Z]+", "").replaceAll("\\W", "_");
            skeleton.notes.add("Store its token with `glovebox secret set %s`.".formatted(secret));
            return Optional.of(skeleton.secret(secret));
        }
        Optional<String> value = Stream.of("value", "default")
                .filter(input::hasNonNull)
                .findFirst()
                .map(key -> Jsonc.scalar(input.path(key), label));
        if (value.isEmpty() || input.has("variables")) {
            skeleton.notes.add("%s %s a value from you: %s"
                    .formatted(
                            label,
                            input.path("isRequired").asBoolean(false) ? "needs" : "can take",
                            input.path("description").asString("see the server's manual")));
        }
        return value;
    }
}
