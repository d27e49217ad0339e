package dev.glovebox.policy.decision;

import dev.glovebox.api.Decision;
import dev.glovebox.api.support.Errors;
import dev.glovebox.policy.EgressRoute;
import dev.glovebox.policy.SecretBinding;
import dev.glovebox.policy.request.GitRequest;
import dev.glovebox.policy.request.PathDecoding;
import dev.glovebox.policy.request.Request;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What would happen to a request, for a person.
 *
 * @param secret the name of the secret that would be added
 */
public record Explanation(
        Decision verdict,
        String reason,
        @Nullable String rule,
        @Nullable String secret,
        @Nullable String upstream) {

    /** How a push's summary shows the commit that {@link #commands} invents. */
    private static final String MADE_UP_COMMIT = " (new, 11111111)";

    /** The branches stand in for the body of a push. With none, a push is taken to be to {@code main}. */
    public static Explanation of(Judge judge, Request request, List<String> branches) {
        if (judge.admit(request.host(), request.port()) instanceof Admission.Tunnel(String rule, EgressRoute route)) {
            return of(Decision.ALLOW, "The connection is a tunnel, so nothing on it is read.", rule, route);
        }
        boolean push = GitRequest.isPush(request, PathDecoding.EXACT);
        if (!push && !branches.isEmpty()) {
            throw Errors.invalid("A push is a POST to the repository's URL with /git-receive-pack after it.");
        }
        Request whole = push && request.body() == null
                ? request.withBody(commands(branches.isEmpty() ? List.of("main") : branches), true)
                : request;
        return switch (judge.decide(whole)) {
            case Verdict.Allow(String rule, EgressRoute route) -> of(Decision.ALLOW, "It passes.", rule, route);
            case Verdict.Ask(String rule, EgressRoute route, String summary) ->
                of(Decision.ASK, "It waits for approval, as " + summary + ".", rule, route);
            case Verdict.Deny deny -> of(Decision.DENY, deny.reason(), deny.rule(), EgressRoute.DIRECT);
            case Verdict.NeedsBody _ -> throw Errors.invalid("The verdict depends on the body. Give one.");
        };
    }

    private static Explanation of(Decision verdict, String reason, @Nullable String rule, EgressRoute route) {
        SecretBinding secret = route.secret();
        return new Explanation(
                verdict,
                reason.replace(MADE_UP_COMMIT, ""),
                rule,
                secret == null ? null : secret.name(),
                route.upstream() == null ? null : route.upstream().toString());
    }

    private static byte[] commands(List<String> branches) {
        return branches.stream()
                .map(name -> "0".repeat(40) + " " + "1".repeat(40) + (name.startsWith("refs/") ? " " : " refs/heads/")
                        + name)
                .map(line -> "%04x%s".formatted(line.getBytes(StandardCharsets.UTF_8).length + 4, line))
                .collect(Collectors.joining("", "", "0000"))
                .getBytes(StandardCharsets.UTF_8);
    }
}
