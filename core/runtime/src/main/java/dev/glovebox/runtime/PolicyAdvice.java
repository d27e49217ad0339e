package dev.glovebox.runtime;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Decision;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SafeText;
import dev.glovebox.egress.proxy.Egress;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.ledger.AuditTrail;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.policy.Policy;
import dev.glovebox.policy.RegistryAddress;
import dev.glovebox.policy.Rule;
import dev.glovebox.policy.decision.Admission;
import dev.glovebox.policy.decision.Judge;
import dev.glovebox.policy.decision.Suggestions;
import dev.glovebox.policy.decision.Verdict;
import dev.glovebox.policy.request.Request;
import dev.glovebox.runtime.internal.lifecycle.EffectivePolicy;
import dev.glovebox.runtime.internal.lifecycle.SandboxRecord;
import dev.glovebox.runtime.internal.lifecycle.SandboxRegistry;
import java.util.List;
import java.util.Optional;

/** Tells the operator what a policy lacks. */
public final class PolicyAdvice {
    private static final int MOST_REFUSALS = 10_000;

    private final SandboxRegistry registry;
    private final Ledger ledger;
    private final Egress egress;

    PolicyAdvice(SandboxRegistry registry, Ledger ledger, Egress egress) {
        this.registry = registry;
        this.ledger = ledger;
        this.egress = egress;
    }

    /** The addresses that {@code registry} rules stand for on this host, as guests see them. */
    public List<RegistryAddress> registries(Principal caller) {
        caller.requireOperator("list the registries");
        return egress.registryAddresses();
    }

    /** The smallest rules for a sandbox's latest refusals, except requests that a rule forbids or that are allowed by now. */
    public List<Rule> suggest(Principal caller, String idOrName) {
        caller.requireOperator("ask for suggestions");
        AuditTrail audit = ledger.audit();
        Optional<SandboxRecord> present = registry.records()
                .filter(record -> record.id().equals(idOrName)
                        || idOrName.equals(record.identity().name()))
                .findAny();
        AuditFilter all =
                AuditFilter.ALL.withSandbox(present.map(SandboxRecord::id).orElse(idOrName));
        if (present.isEmpty() && audit.after(caller, all, 0, 1).records().isEmpty()) {
            throw new GloveboxException(
                    ErrorCode.SANDBOX_NOT_FOUND,
                    "Neither a sandbox nor the audit trail has the id '%s'. See 'glovebox audit --verdict deny'."
                            .formatted(SafeText.line(idOrName)));
        }
        List<RegistryAddress> registries = registries(caller);
        Judge judge = present.map(record -> EffectivePolicy.of(ledger, record.owner(), record.policy())
                        .judge())
                .orElse(Judge.of(Policy.NONE))
                .withRegistries(registries);
        Suggestions suggestions = new Suggestions(registries);
        long before = Long.MAX_VALUE;
        for (int read = 0; read < MOST_REFUSALS; read += AuditTrail.LARGEST_PAGE) {
            List<AuditRecord> page = audit.before(
                            caller, all.withVerdict(Decision.DENY), before, AuditTrail.LARGEST_PAGE)
                    .records();
            if (page.isEmpty()) {
                break;
            }
            page.stream().filter(record -> record.rule() == null).forEach(record -> add(record, judge, suggestions));
            before = page.getFirst().seq();
        }
        return suggestions.rules();
    }

    private static void add(AuditRecord record, Judge judge, Suggestions suggestions) {
        try {
            if (record.action().equals(AuditEvent.REQUEST)) {
                String[] parts = record.subject().split(" ", 2);
                Request request = Request.of(parts[0], parts[parts.length - 1]);
                if (judge.decide(request) instanceof Verdict.Deny deny && deny.lacksRule()) {
                    suggestions.add(request);
                }
            } else if (record.action().equals(AuditEvent.CONNECT)) {
                Request origin = Request.of("GET", record.subject());
                if (judge.admit(origin.host(), origin.port()) instanceof Admission.Refuse refuse
                        && refuse.rule() == null) {
                    suggestions.add(origin.host(), origin.port());
                }
            }
        } catch (GloveboxException _) {
            // The request was refused as malformed, which no rule would change.
        }
    }
}
