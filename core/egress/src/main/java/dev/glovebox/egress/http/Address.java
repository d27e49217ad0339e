package dev.glovebox.egress.http;

import java.net.URI;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * An HTTP address from the host's settings, apart from the credentials that were written in it.
 *
 * @param host in lower case, and without brackets
 * @param path raw, and ending in a slash
 */
public record Address(
        boolean tls,
        String host,
        int port,
        String path,
        @Nullable Login login) {
    /** Accepts what {@link URI} does not: an underscore in the host, and an unescaped {@code @} in credentials. */
    private static final Pattern URL = Pattern.compile(
            "(?i)(https?)://(?:([^/]*)@)?(\\[[0-9a-f:.]+]|[\\w.-]+)(?::(\\d{1,5}))?(/[^\\s?#]*)?(?:[?#].*)?");

    /** Empty for anything but an http or https URL. */
    public static Optional<Address> parse(String text) {
        Matcher url = URL.matcher(text.strip());
        if (!url.matches() || (url.group(4) != null && Integer.parseInt(url.group(4)) > 65535)) {
            return Optional.empty();
        }
        boolean tls = url.group(1).equalsIgnoreCase("https");
        String path = Objects.requireNonNullElse(url.group(5), "/");
        String[] user = Objects.requireNonNullElse(url.group(2), "").split(":", 2);
        return Optional.of(new Address(
                tls,
                url.group(3).toLowerCase(Locale.ROOT).replaceAll("[\\[\\]]", ""),
                url.group(4) == null ? (tls ? 443 : 80) : Integer.parseInt(url.group(4)),
                path.endsWith("/") ? path : path + "/",
                user[0].isEmpty() ? null : Login.basic(decode(user[0]), user.length > 1 ? decode(user[1]) : "")));
    }

    private static String decode(String text) {
        return URLDecoder.decode(
                text.replace("+", "%2B").replaceAll("%(?!\\p{XDigit}{2})", "%25"), StandardCharsets.UTF_8);
    }

    /** This address with the given credentials, unless it has its own. */
    public Address orLogin(Optional<Login> other) {
        return login == null ? new Address(tls, host, port, path, other.orElse(null)) : this;
    }

    public boolean isLoopback() {
        return host.equals("localhost")
                || host.endsWith(".localhost")
                || host.equals("::1")
                || host.matches("127(\\.\\d+){3}");
    }

    public boolean isLiteral() {
        return isLiteral(host);
    }

    public static boolean isLiteral(String host) {
        return host.contains(":") || host.matches("[\\d.]+");
    }

    public String hostAndPort() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }

    /** As in a Host header. */
    public String authority() {
        String full = hostAndPort();
        return port == (tls ? 443 : 80) ? full.substring(0, full.lastIndexOf(':')) : full;
    }

    public String origin() {
        return (tls ? "https://" : "http://") + authority();
    }

    /** Without the credentials. */
    @Override
    public String toString() {
        return origin() + path;
    }
}
