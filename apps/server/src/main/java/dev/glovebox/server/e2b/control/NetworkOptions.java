package dev.glovebox.server.e2b.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.net.InetAddresses;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.Json;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * E2B's network options, as a sandbox's own policy. They can only narrow what the key's policy allows.
 *
 * <p>The options are kept as that policy's first comment, so what is reported back cannot outlast what is enforced.
 */
record NetworkOptions(
        List<String> allowOut,
        List<String> denyOut,
        @Nullable Boolean allow_internet_access) {
    private static final String COMMENT = "# From E2B's network options: ";
    private static final String EVERYTHING = "0.0.0.0/0";
    private static final Pattern HOST = Pattern.compile("(\\*\\.)?[\\p{L}\\p{N}_.-]+|\\*");

    /** The options in a request. An update sends some of them, and adds {@code allow_internet_access}. */
    record Requested(
            List<String> allowOut,
            List<String> denyOut,
            Map<String, Object> rules,
            @Nullable Object egressProxy,
            List<String> dnsServers,
            @Nullable Boolean allowPublicTraffic,
            @Nullable String maskRequestHost,
            List<Integer> httpsPorts,
            @Nullable Boolean allow_internet_access) {
        static final Requested NONE =
                new Requested(List.of(), List.of(), Map.of(), null, List.of(), null, null, List.of(), null);
    }

    static NetworkOptions of(Requested options, @Nullable Boolean internet) {
        Unsupported.refuse(
                !options.rules.isEmpty(),
                "'rules'",
                "Have the operator add the header with a 'secret' rule in the key's policy, which keeps its value from the guest.");
        Unsupported.refuse(
                options.egressProxy != null,
                "'egressProxy'",
                "The daemon uses its host's own proxy settings, and a rule's 'upstream' in the key's policy.");
        Unsupported.refuse(
                !options.dnsServers.isEmpty(),
                "'dnsServers'",
                "The host resolves every name. Give a private one an 'upstream' in the key's policy.");
        Unsupported.refuse(
                !options.httpsPorts.isEmpty(),
                "'httpsPorts'",
                "Serve plain HTTP in the guest, or pass the bytes through with: glovebox port ID PORT");
        return new NetworkOptions(options.allowOut, options.denyOut, internet);
    }

    /** The options that a policy was made from, if {@link #policy} wrote it. */
    static Optional<NetworkOptions> in(String policy) {
        try {
            return policy.lines()
                    .limit(1)
                    .filter(line -> line.startsWith(COMMENT))
                    .map(line -> Json.read(line.substring(COMMENT.length()).getBytes(UTF_8), NetworkOptions.class))
                    .findAny();
        } catch (GloveboxException _) {
            return Optional.empty();
        }
    }

    /** The text of the sandbox's policy, or null if the options narrow nothing. */
    @Nullable
    String policy() {
        for (String entry : denyOut) {
            if (!isAddress(entry)) {
                throw Errors.invalid(
                        "'denyOut' takes addresses and ranges, not '%s'. Deny %s, and list names in 'allowOut'.",
                        SafeText.line(entry), EVERYTHING);
            }
        }
        List<String> hosts =
                allowOut.stream().filter(entry -> !isAddress(entry)).toList();
        boolean closed = denyOut.contains(EVERYTHING) || Boolean.FALSE.equals(allow_internet_access);
        if (!closed && !hosts.isEmpty()) {
            throw Errors.invalid(
                    "Names in 'allowOut' need %s (ALL_TRAFFIC) in 'denyOut', or they would narrow nothing.",
                    EVERYTHING);
        }
        if (allowOut.contains(EVERYTHING) || (!closed && denyOut.isEmpty())) {
            return null;
        }
        String head = COMMENT + new String(Json.writeRequest(this), UTF_8) + "\n";
        if (closed && hosts.size() == allowOut.size()) {
            // These rules never ask for approval, and leave that decision to the key's policy.
            return head + "egress: " + list(hosts, "{host: \"%s\", approve: never}") + "\n";
        }
        return head
                + "inherit: true\naddresses: {deny: %s, except: %s}\n"
                        .formatted(
                                list(closed ? List.of(EVERYTHING, "::/0") : denyOut, "\"%s\""),
                                list(allowOut, "\"%s\""));
    }

    private static String list(List<String> entries, String form) {
        for (String entry : entries) {
            if (!isAddress(entry) && !HOST.matcher(entry).matches()) {
                throw Errors.invalid(
                        "'%s' in 'allowOut' is not a name such as example.com or *.example.com.", SafeText.line(entry));
            }
        }
        return entries.stream().map(form::formatted).collect(Collectors.joining(", ", "[", "]"));
    }

    private static boolean isAddress(String entry) {
        // An IPv6 zone could hold any text.
        return !entry.contains("%") && InetAddresses.isInetAddress(entry.replaceFirst("/\\d{1,3}\\z", ""));
    }
}
