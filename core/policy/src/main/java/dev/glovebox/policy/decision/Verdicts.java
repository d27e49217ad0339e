package dev.glovebox.policy.decision;

import dev.glovebox.api.Decision;
import dev.glovebox.policy.EgressRoute;
import dev.glovebox.policy.Rule;
import java.util.List;

/** Makes and combines verdicts. */
public final class Verdicts {
    static final String NO_RULE = "No rule in ";

    private Verdicts() {}

    /** A rule's verdict on an action, which completes "... does not allow ...". */
    static Verdict of(Decision decision, Rule rule, EgressRoute route, String action, String policyName) {
        return switch (decision) {
            case ALLOW -> new Verdict.Allow(rule.label(), route);
            case ASK -> new Verdict.Ask(rule.label(), route, action);
            case DENY ->
                new Verdict.Deny(
                        rule.label(), "The rule %s in %s refuses %s.".formatted(rule.label(), policyName, action));
        };
    }

    /** Refuses an action, and names the rule that would allow it. */
    static Verdict.Deny missing(String action, Rule needed, String policyName) {
        return new Verdict.Deny(
                null,
                NO_RULE
                        + "%s allows %s. Retrying will not help. Ask the operator to add this under 'egress': %s"
                                .formatted(policyName, action, needed.label()));
    }

    /** The strictest verdict, the first on a tie. It gets the first route that is not direct. */
    static Verdict strictest(List<Verdict> verdicts) {
        Verdict strictest = verdicts.getFirst();
        EgressRoute route = EgressRoute.DIRECT;
        for (Verdict verdict : verdicts) {
            strictest = rank(verdict) > rank(strictest) ? verdict : strictest;
            EgressRoute next = routeOf(verdict);
            if (route.equals(EgressRoute.DIRECT)) {
                route = next;
            }
        }
        return withRoute(strictest, route);
    }

    static Verdict withRoute(Verdict verdict, EgressRoute route) {
        return switch (verdict) {
            case Verdict.Allow allow -> new Verdict.Allow(allow.rule(), route);
            case Verdict.Ask ask -> new Verdict.Ask(ask.rule(), route, ask.summary());
            case Verdict.Deny _, Verdict.NeedsBody _ -> verdict;
        };
    }

    public static EgressRoute routeOf(Verdict verdict) {
        return switch (verdict) {
            case Verdict.Allow allow -> allow.route();
            case Verdict.Ask ask -> ask.route();
            case Verdict.Deny _, Verdict.NeedsBody _ -> EgressRoute.DIRECT;
        };
    }

    private static int rank(Verdict verdict) {
        return switch (verdict) {
            case Verdict.Allow _ -> 0;
            case Verdict.Ask _ -> 1;
            case Verdict.NeedsBody needs -> 2 + needs.limit();
            case Verdict.Deny _ -> Integer.MAX_VALUE;
        };
    }
}
