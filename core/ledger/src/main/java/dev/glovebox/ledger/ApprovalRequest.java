package dev.glovebox.ledger;

import com.google.common.hash.Hashing;
import dev.glovebox.api.Approval;
import dev.glovebox.ledger.storage.Digests;
import dev.glovebox.policy.decision.Verdict;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an approver is asked. An approval is bound to the holder, method, URL, headers and body.
 *
 * @param holder whom the approval is for: the sandbox, or an MCP session
 * @param key the name of the key that asks
 * @param headers each as {@code Name: value}; all that will be sent, but for a secret and the body's framing
 * @param expire how long the request may wait for a decision, and then how long its approval stays usable
 */
public record ApprovalRequest(
        Approval.Kind kind,
        String holder,
        @Nullable String sandbox,
        String key,
        String method,
        String url,
        List<String> headers,
        String summary,
        String rule,
        Duration expire) {

    /** The parameter {@code _method}, with any of its letters escaped. */
    private static final Pattern OVERRIDE_IN_QUERY = Pattern.compile("(?i)[?&;](_|%5f)([method]|%[4-7][0-9a-f]){6}=");

    public ApprovalRequest {
        headers = List.copyOf(headers);
    }

    public static ApprovalRequest http(
            String sandbox,
            String key,
            String method,
            String url,
            List<String> headers,
            Verdict.Ask verdict,
            Duration expire) {
        return new ApprovalRequest(
                Approval.Kind.REQUEST,
                sandbox,
                sandbox,
                key,
                method,
                url,
                headers,
                verdict.summary(),
                verdict.rule(),
                expire);
    }

    /**
     * A tool call, whose arguments are the body.
     *
     * @param bindings what else the approval depends on, each as {@code Name: value}, such as the digest of the grant
     */
    public static ApprovalRequest toolCall(
            String holder,
            String key,
            String server,
            String tool,
            List<String> bindings,
            String summary,
            String rule,
            Duration expire) {
        return new ApprovalRequest(
                Approval.Kind.TOOL,
                holder,
                null,
                key,
                "tools/call",
                "mcp:" + server + "/" + tool,
                bindings,
                summary,
                rule,
                expire);
    }

    String digest(HeldBody body) {
        return Digests.of(
                Hashing.sha256(),
                Stream.concat(Stream.of(kind, holder, key, method, url, body.digest()), headers.stream())
                        .toArray());
    }

    /** What a standing approval covers. A request that overrides its method or changes protocol needs its own. */
    String reach() {
        Stream<String> variants = kind == Approval.Kind.TOOL
                ? Stream.empty()
                : Stream.concat(
                        headers.stream()
                                .filter(header ->
                                        header.matches("(?is)(upgrade|x[-_](http[-_])?method([-_]override)?):.*")),
                        Stream.of(url).filter(OVERRIDE_IN_QUERY.asPredicate()));
        return Digests.of(
                Hashing.sha256(),
                Stream.concat(Stream.of(kind, holder, key, method, url.replaceFirst("(?s)\\?.*", "")), variants)
                        .toArray());
    }
}
