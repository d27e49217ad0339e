package dev.glovebox.cli.commands.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.ImageOrigin;
import dev.glovebox.api.RegistryLogin;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.terminal.Output;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.MissingNode;

/** The logins that {@code docker login} and {@code podman login} keep for this user. */
final class DockerLogins {
    private static final int LONGEST_ANSWER = 1 << 20;

    private final List<Path> files = new ArrayList<>();

    DockerLogins(Map<String, String> environment) {
        variable(environment, "REGISTRY_AUTH_FILE").ifPresent(files::add);
        Path home = variable(environment, "HOME").orElseGet(() -> Path.of(System.getProperty("user.home")));
        files.add(variable(environment, "DOCKER_CONFIG")
                .orElse(home.resolve(".docker"))
                .resolve("config.json"));
        variable(environment, "XDG_RUNTIME_DIR").ifPresent(folder -> files.add(folder.resolve("containers/auth.json")));
        files.add(variable(environment, "XDG_CONFIG_HOME")
                .orElse(home.resolve(".config"))
                .resolve("containers/auth.json"));
    }

    private static Optional<Path> variable(Map<String, String> environment, String name) {
        return Optional.ofNullable(environment.get(name))
                .filter(value -> !value.isEmpty())
                .map(Path::of);
    }

    @Nullable
    RegistryLogin find(ImageOrigin origin) throws IOException {
        for (Path file : files) {
            try {
                byte[] content = Files.isRegularFile(file) ? Files.readAllBytes(file) : new byte[0];
                RegistryLogin login = find(JsonMapper.shared().readTree(content), origin);
                if (login != null) {
                    return login;
                }
            } catch (JacksonException | IllegalArgumentException e) {
                // The parser's message could quote a password.
                throw Errors.invalid(file + " is not as `docker login` writes it. Correct it, or log in again.");
            }
        }
        return null;
    }

    private static @Nullable RegistryLogin find(JsonNode config, ImageOrigin origin) {
        String helper = entry(config.path("credHelpers"), origin)
                .stringValue(config.path("credsStore").stringValue(""));
        RegistryLogin helped = helper.isEmpty() ? null : ask("docker-credential-" + helper, origin.loginServer());
        if (helped != null) {
            return helped;
        }
        JsonNode entry = entry(config.path("auths"), origin);
        String token = entry.path("identitytoken").stringValue("");
        String auth = entry.path("auth").stringValue("");
        if (!token.isEmpty()) {
            return new RegistryLogin(RegistryLogin.IDENTITY_TOKEN, token);
        } else if (auth.isEmpty()) {
            return login(entry, "username", "password");
        }
        String[] pair = new String(Base64.getMimeDecoder().decode(auth), UTF_8).split(":", 2);
        return new RegistryLogin(pair[0], pair.length == 2 ? pair[1] : "");
    }

    /** Podman's entry for the closest namespace, then the server's own, then a URL as old versions of Docker wrote. */
    private static JsonNode entry(JsonNode byServer, ImageOrigin origin) {
        String server = origin.loginServer();
        // Docker keeps the login for its own registry under a URL, and Podman under the name in references.
        String name = server.replaceFirst("^https://index\\.([^/]*).*", "$1");
        Stream<String> namespaces = Stream.iterate(
                name + "/" + origin.repository(),
                path -> path.contains("/"),
                path -> path.substring(0, path.lastIndexOf('/')));
        Stream<String> urls =
                byServer.propertyNames().stream().filter(key -> host(key).equalsIgnoreCase(host(server)));
        return Stream.concat(namespaces, Stream.concat(Stream.of(server, name), urls))
                .filter(byServer::has)
                .map(byServer::path)
                .findFirst()
                .orElse(MissingNode.getInstance());
    }

    private static String host(String server) {
        return server.replaceFirst("^https?://([^/]*).*", "$1");
    }

    /** A credential helper fails if it has no login. That is no error, since public images need none. */
    private static @Nullable RegistryLogin ask(String program, String server) {
        try {
            Process helper = new ProcessBuilder(program, "get")
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            try (OutputStream question = helper.getOutputStream()) {
                question.write(server.getBytes(UTF_8));
            }
            try (InputStream answer = helper.getInputStream()) {
                return login(JsonMapper.shared().readTree(answer.readNBytes(LONGEST_ANSWER)), "Username", "Secret");
            }
        } catch (JacksonException e) {
            return null;
        } catch (IOException e) {
            Output.note("Going on without %s, which Docker's settings name: it cannot be run."
                    .formatted(SafeText.line(program)));
            return null;
        }
    }

    private static @Nullable RegistryLogin login(JsonNode object, String userField, String passwordField) {
        String password = object.path(passwordField).stringValue("");
        return password.isEmpty()
                ? null
                : new RegistryLogin(object.path(userField).stringValue(""), password);
    }
}
