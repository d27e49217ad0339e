package dev.glovebox.policy.request;

import dev.glovebox.policy.error.InputErrors;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The facts of one HTTP request from a guest.
 *
 * @param tls whether the guest sent it over TLS
 * @param headers by name, in any letter case
 * @param hasBody whether it is chunked, or its length is above zero
 * @param body the start of the body, once a {@code Verdict.NeedsBody} has asked for it
 */
public record Request(
        HostName host,
        int port,
        boolean tls,
        String method,
        RequestTarget target,
        Map<String, List<String>> headers,
        boolean hasBody,
        @Nullable Body body) {

    public static final Set<String> READ_METHODS = Set.of("GET", "HEAD", "OPTIONS");
    public static final Pattern METHOD = Pattern.compile("[A-Z][A-Z-]{0,31}");
    private static final String GIT_FETCH_TYPE = "application/x-git-upload-pack-request";
    private static final List<String> OVERRIDES =
            List.of("x-http-method-override", "x-http-method", "x-method-override");

    /** The first bytes of a body, and whether they are all of it. */
    @SuppressWarnings("ArrayRecordComponent") // Read once, and up to a megabyte long.
    public record Body(byte[] bytes, boolean complete) {}

    public Request {
        // Gateways that pass headers on as variables read an underscore as a hyphen.
        Map<String, List<String>> folded = new HashMap<>();
        headers.forEach((name, values) -> folded.computeIfAbsent(
                        name.toLowerCase(Locale.ROOT).replace('_', '-'), _ -> new ArrayList<>())
                .addAll(values));
        headers = Collections.unmodifiableMap(folded);
    }

    public Request(
            HostName host,
            int port,
            boolean tls,
            String method,
            RequestTarget target,
            Map<String, List<String>> headers,
            boolean hasBody) {
        this(host, port, tls, method, target, headers, hasBody, null);
    }

    /** The request that a client would make for a method and URL as a person types them. It has no body. */
    public static Request of(String method, String url) {
        Matcher parts = Pattern.compile("(?i)(?:(https?)://)?([^/?#:]+)(?::(\\d{1,5}))?([/?][^#]*)?(?:#.*)?")
                .matcher(url.strip());
        if (!parts.matches()) {
            throw InputErrors.invalid(url, "is not a URL such as https://api.example.com/v1.");
        }
        boolean tls = !"http".equalsIgnoreCase(parts.group(1));
        String rest = Objects.requireNonNullElse(parts.group(4), "");
        RequestTarget target = RequestTarget.parse(rest.startsWith("/") ? rest : "/" + rest);
        return new Request(
                HostName.parse(parts.group(2)),
                parts.group(3) == null ? defaultPort(tls) : Integer.parseInt(parts.group(3)),
                tls,
                method.toUpperCase(Locale.ROOT),
                target,
                Map.of(
                        "content-type",
                        List.of(target.path().endsWith("/git-upload-pack") ? GIT_FETCH_TYPE : "application/json")),
                false);
    }

    /** The same request with a header replaced. */
    public Request withHeader(String name, String value) {
        Map<String, List<String>> changed = new HashMap<>(headers);
        changed.put(name.toLowerCase(Locale.ROOT), List.of(value));
        return new Request(host, port, tls, method, target, changed, hasBody, body);
    }

    public Request withBody(byte[] bytes, boolean complete) {
        return new Request(host, port, tls, method, target, headers, true, new Body(bytes, complete));
    }

    /** The scheme, host and port. */
    public String origin() {
        return (tls ? "https://" : "http://") + host + (port == defaultPort(tls) ? "" : ":" + port);
    }

    public String url() {
        return origin() + target;
    }

    /** GET, HEAD or OPTIONS with no body, or a git fetch; with no method override, and no change of protocol. */
    public boolean isRead() {
        boolean plain = READ_METHODS.contains(method) && !hasBody;
        boolean fetch = method.equals("POST")
                && target.path().endsWith("/git-upload-pack")
                && target.query() == null
                && header("content-type").equals(List.of(GIT_FETCH_TYPE));
        return (plain || fetch) && !isUpgrade() && overrides().isEmpty();
    }

    /** An offer of HTTP/2 is no upgrade, since the proxy never passes it on. */
    public boolean isUpgrade() {
        return header("upgrade").stream().anyMatch(protocol -> !protocol.equalsIgnoreCase("h2c"));
    }

    /** The methods that a server may take in place of the one that was sent. */
    public List<String> overrides() {
        return Stream.concat(
                        OVERRIDES.stream().flatMap(name -> header(name).stream()),
                        target.parameters().getOrDefault("_method", List.of()).stream())
                .map(override -> override.strip().toUpperCase(Locale.ROOT))
                .distinct()
                .toList();
    }

    public List<String> header(String lowerCaseName) {
        return headers.getOrDefault(lowerCaseName, List.of());
    }

    public static int defaultPort(boolean tls) {
        return tls ? 443 : 80;
    }
}
