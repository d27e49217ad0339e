package dev.glovebox.egress.http;

import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Credentials from the host's settings.
 *
 * @param header the value of an Authorization header
 * @param secret the token or password in it
 */
public record Login(String header, String secret) {
    public static Login basic(String user, String password) {
        return new Login(basicHeader(user + ":" + password), password.isEmpty() ? user : password);
    }

    public static String basicHeader(String pair) {
        return "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(StandardCharsets.UTF_8));
    }

    /** The entry for an address in the text of a netrc file, where apt lets a machine have a scheme, port and path. */
    public static Optional<Login> fromNetrc(String text, Address address) {
        for (String entry : text.replaceAll("(?m)^\\s*#.*$", "").split("(?<!\\S)(?=machine\\s)", -1)) {
            String[] words = entry.strip().split("\\s+", -1);
            Map<String, String> fields = new HashMap<>();
            for (int i = 0; i + 1 < words.length; i += 2) {
                fields.putIfAbsent(words[i], words[i + 1]);
            }
            String machine = fields.getOrDefault("machine", "").replaceFirst("^https?://", "");
            String prefix = machine.endsWith("/") ? machine : machine + "/";
            if (Stream.of(address.host(), address.hostAndPort())
                    .anyMatch(name -> (name + address.path()).startsWith(prefix))) {
                return Optional.of(basic(fields.getOrDefault("login", ""), fields.getOrDefault("password", "")));
            }
        }
        return Optional.empty();
    }

    @Override
    public String toString() {
        return "Login[hidden]";
    }
}
