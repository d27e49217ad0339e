package dev.glovebox.policy.mcp;

import com.google.common.base.Splitter;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** Turns one entry of a client's configuration into a drafted manifest, with its tokens taken out. */
final class ServerImport {
    private static final Pattern VARIABLE = Pattern.compile("\\$\\{([^}]{1,200}?)(?::-([^}]{0,1000}))?}");
    private static final Pattern FOLDER = Pattern.compile("(/[^/\\p{Cntrl}]+){0,30}/[^/.\\p{Cntrl}]+/?");
    private static final int MAX_VALUE = 32 << 10;

    private final String name;
    private final Set<String> taken;
    private final Skeleton skeleton;
    private final Map<String, String> secrets = new LinkedHashMap<>();

    ServerImport(String name, Set<String> taken) {
        this.name = name;
        this.taken = taken;
        this.skeleton = new Skeleton(name);
    }

    ClientConfig.Entry.Drafted draft(JsonNode server, @Nullable String project, ClientConfig.Host host) {
        CommandLine line = commandLine(server);
        Map<String, String> env = new LinkedHashMap<>();
        if (server.hasNonNull("env") && !server.path("env").isObject()) {
            throw Errors.invalid("`env` must map names to values.");
        }
        server.path("env").forEachEntry((key, value) -> {
            if (!value.isNull()) {
                env.put(McpNames.variable(key), Jsonc.scalar(value, key));
            }
        });
        line.env().forEach((key, value) -> env.put(key, value.orElse(env.getOrDefault(key, "${" + key + "}"))));
        env.forEach(this::variable);
        line.mounts().forEach(mount -> skeleton.volume(mount.source(), mount.path(), mount.readOnly()));
        arguments(line.args(), line.launch() instanceof Launch.Oci);
        for (String domain : Jsonc.scalars(server.at("/sandbox/network/allowedDomains"), "allowedDomains")) {
            skeleton.egress.add("{host: " + Skeleton.quote(domain) + "}");
        }
        if (server.has("envFile")) {
            skeleton.notes.add(
                    "Its envFile was not read. Add what the server needs under env, with tokens as secrets.");
        }
        String cwd = server.hasNonNull("cwd") ? Jsonc.scalar(server.path("cwd"), "`cwd`") : project;
        Launch launch = line.launch() instanceof Launch.Local local ? locate(local, cwd, host) : line.launch();
        return new ClientConfig.Entry.Drafted(name, skeleton.write(launch), secrets, skeleton.notes);
    }

    /** Cursor also takes a whole command line in {@code command}. Only plain words are split: there is no shell. */
    private static CommandLine commandLine(JsonNode server) {
        String command = Jsonc.scalar(server.path("command"), "`command`").strip();
        List<String> args = new ArrayList<>(Jsonc.scalars(server.path("args"), "`args`"));
        if (command.matches("\\w+ [\\w @/.:=+,-]+")) {
            List<String> words = Splitter.on(' ').omitEmptyStrings().splitToList(command);
            command = words.getFirst();
            args.addAll(0, words.subList(1, words.size()));
        }
        return CommandLine.parse(command, args);
    }

    private static Launch locate(Launch.Local local, @Nullable String cwd, ClientConfig.Host host) {
        String path = host.resolve(cwd, local.path());
        String module = local.module();
        if (module != null && !host.hasModule(path, module)) {
            throw McpNames.refusal(
                    module,
                    "its source is not in %s. Set `cwd` to its folder, or launch its package with uvx"
                            .formatted(SafeText.line(path)));
        }
        return new Launch.Local(local.language(), path, module, null);
    }

    private void variable(String key, String value) {
        String kept = value(key, value);
        if (VARIABLE.matcher(kept).find()) {
            skeleton.notes.add("%s was %s. No variable of the host is read, so set it under env.".formatted(key, kept));
        } else {
            skeleton.env.put(key, kept);
        }
    }

    private void arguments(List<String> args, boolean inImage) {
        String option = "";
        for (String arg : args) {
            int equals = arg.matches("(?s)-{0,2}\\w[\\w-]{0,100}=.*") ? arg.indexOf('=') : -1;
            String kept = equals > 0
                    ? arg.substring(0, equals + 1) + value(arg.substring(0, equals), arg.substring(equals + 1))
                    : value(arg.startsWith("-") ? "" : option, arg);
            if (VARIABLE.matcher(kept).find()) {
                skeleton.notes.add("The argument %s is not expanded. Write its value under args.".formatted(kept));
            } else if (!inImage && FOLDER.matcher(kept).matches()) {
                skeleton.volume(kept, kept.replaceFirst("/$", ""), false);
            }
            skeleton.args.add(kept);
            option = arg.startsWith("-") && equals < 0 ? arg : "";
        }
    }

    /** The text for the manifest: the value itself, or the reference to a secret. */
    private String value(String label, String written) {
        if (written.length() > MAX_VALUE || label.length() > 200) {
            throw McpNames.refusal(label, "its name or value is too long");
        }
        String value = VARIABLE.matcher(written)
                .replaceAll(
                        found -> Matcher.quoteReplacement(Objects.requireNonNullElse(found.group(2), found.group())));
        boolean secret = CredentialShapes.VALUE.matcher(value).find()
                || (CredentialShapes.NAME.matcher(label).matches() && !value.matches("(?i)true|false|\\d{0,3}"));
        if (!secret) {
            return value;
        }
        String wanted = label.toUpperCase(Locale.ROOT).replaceAll("^-+", "").replaceAll("\\W", "_");
        String chosen = freeName(wanted);
        if (VARIABLE.matcher(value).find()) {
            chosen = wanted.matches("[A-Z]\\w*") ? wanted : chosen;
            skeleton.notes.add("No variable of the host is read. Store its token with `glovebox secret set %s`."
                    .formatted(chosen));
        } else {
            secrets.put(chosen, value);
        }
        return skeleton.secret(chosen);
    }

    private String freeName(String wanted) {
        String prefixed = (name.matches("\\d.*") ? "MCP_" : "")
                + name.toUpperCase(Locale.ROOT).replace('-', '_') + "_" + (wanted.isEmpty() ? "SECRET" : wanted);
        return Stream.concat(
                        Stream.of(wanted, prefixed),
                        IntStream.iterate(2, n -> n + 1).mapToObj(n -> prefixed + "_" + n))
                .filter(option ->
                        option.matches("[A-Z]\\w*") && !taken.contains(option) && !secrets.containsKey(option))
                .findFirst()
                .orElseThrow();
    }
}
