package dev.glovebox.egress.proxy;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.egress.http.Address;
import dev.glovebox.egress.http.HttpWriter;
import dev.glovebox.egress.http.Refusal;
import dev.glovebox.egress.registry.Mirror;
import dev.glovebox.egress.registry.Registries;
import dev.glovebox.policy.request.HostName;
import dev.glovebox.policy.request.Request;
import dev.glovebox.policy.request.RequestTarget;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The head of a request as a guest sent it.
 *
 * @param host the name to which the guest connected
 * @param serverNames the names that the guest asked for in TLS, or null without TLS
 */
record GuestRequest(HostName host, int port, @Nullable List<String> serverNames, HttpRequest head) {
    private static final Pattern ABSOLUTE = Pattern.compile("(?i)https?://([^/?#]*)(/.*)?");
    private static final Pattern AUTHORITY = Pattern.compile("([^:]*)(?::(\\d{1,5}))?");

    /** Upgrades that clients offer by default, and can do without. */
    private static final Pattern OPTIONAL_UPGRADE = Pattern.compile("(?i)(h2c|TLS/[\\d.]+)?");

    String method() {
        return head.method().name();
    }

    /** The URL for the audit trail, in case the request is too malformed to parse. */
    String rawUrl() {
        boolean tls = serverNames != null;
        return new Address(tls, host.value(), port, "", null).origin()
                + (head.uri().startsWith("/") ? "" : "/")
                + head.uri();
    }

    boolean isCurrentVersion() {
        return head.protocolVersion().equals(HttpVersion.HTTP_1_1);
    }

    boolean keepsAlive() {
        return isCurrentVersion() && HttpUtil.isKeepAlive(head);
    }

    boolean isWebSocket() {
        return head.headers().get("Upgrade", "").equalsIgnoreCase("websocket");
    }

    /** The length of the body, or -1 if it is chunked. */
    long length() {
        return head.headers().contains("Transfer-Encoding") ? -1 : HttpUtil.getContentLength(head, 0L);
    }

    /** The headers to forward, without Host and those that frame the body. */
    HttpHeaders headers() {
        HttpHeaders headers = HttpWriter.endToEnd(head.headers())
                .remove("Host")
                .remove("Expect")
                .remove("Content-Length");
        return isWebSocket() ? headers.add("Connection", "Upgrade").add("Upgrade", "websocket") : headers;
    }

    /** The request that the policy judges. An ambiguous request is refused. */
    Request toRequest(Registries registries) {
        checkFraming();
        Matcher absolute = ABSOLUTE.matcher(head.uri());
        List<String> authorities = new ArrayList<>(head.headers().getAll("Host"));
        if (authorities.size() > 1 || (authorities.isEmpty() && isCurrentVersion())) {
            throw new Refusal(400, "Send exactly one Host header.");
        }
        String path = head.uri();
        if (absolute.matches()) {
            authorities.add(absolute.group(1));
            path = Objects.requireNonNullElse(absolute.group(2), "/");
        }
        HostName named = host;
        if (absolute.matches()
                && host.value().endsWith(Mirror.ALIAS_SUFFIX)
                && authorities.stream().distinct().count() == 1) {
            Optional<String> alias = registries.aptAlias(authorities.getFirst());
            if (alias.isPresent()) {
                named = new HostName(alias.get());
                authorities.clear();
            }
        }
        Stream.concat(authorities.stream(), Stream.ofNullable(serverNames).flatMap(List::stream))
                .forEach(this::checkName);

        Map<String, List<String>> judged = new HashMap<>();
        headers()
                .forEach(header -> judged.computeIfAbsent(header.getKey(), _ -> new ArrayList<>())
                        .add(header.getValue()));
        try {
            return new Request(
                    named, port, serverNames != null, method(), RequestTarget.parse(path), judged, length() != 0);
        } catch (GloveboxException e) {
            throw new Refusal(400, e.getMessage());
        }
    }

    private void checkFraming() {
        HttpHeaders headers = head.headers();
        List<String> codings = headers.getAll("Transfer-Encoding");
        if (!isCurrentVersion() && !head.protocolVersion().equals(HttpVersion.HTTP_1_0)) {
            throw new Refusal(400, "Use HTTP/1.1. A client that speaks only HTTP/2 needs a rule with `tunnel: true`.");
        }
        if (!codings.isEmpty()
                && (codings.size() > 1
                        || !codings.getFirst().equalsIgnoreCase("chunked")
                        || headers.contains("Content-Length")
                        || !isCurrentVersion())) {
            throw new Refusal(400, "Give the body either one Content-Length or `Transfer-Encoding: chunked`.");
        }
        if (isWebSocket()
                ? !method().equals("GET") || length() != 0
                : !headers.getAll("Upgrade").stream().allMatch(OPTIONAL_UPGRADE.asMatchPredicate())) {
            throw new Refusal(
                    400,
                    "The only upgrade that is carried is a GET for a WebSocket. Another protocol needs a rule with `tunnel: true`.");
        }
    }

    private void checkName(String authority) {
        Matcher parts = AUTHORITY.matcher(authority);
        if (!parts.matches()
                || !HostName.tryParse(parts.group(1)).equals(Optional.of(host))
                || (parts.group(2) != null && Integer.parseInt(parts.group(2)) != port)) {
            throw new Refusal(
                    403,
                    "The connection is to %s:%d, but the request or its TLS names '%s'. They must agree: connect to the host that you mean."
                            .formatted(host, port, SafeText.line(EgressAudit.shorten(authority))));
        }
    }
}
