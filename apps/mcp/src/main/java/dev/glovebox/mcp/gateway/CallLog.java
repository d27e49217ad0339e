package dev.glovebox.mcp.gateway;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.collect.Maps;
import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Decision;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.ledger.AuditTrail;
import dev.glovebox.mcp.gateway.pool.Instance;
import dev.glovebox.mcp.gateway.pool.InstancePool;
import dev.glovebox.policy.Rule;
import dev.glovebox.policy.decision.Suggestions;
import dev.glovebox.policy.request.Request;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The gateway's records in the audit trail. */
record CallLog(AuditTrail audit) {
    private static final String CALL = "mcp.call";
    private static final String RESULT = "mcp.result";
    private static final int MAX_LISTED = 20;

    static AuditEvent call(Principal caller, String subject) {
        return AuditEvent.of(CALL).key(caller.name()).subject(subject);
    }

    /** Records a call that was not made. */
    void stopped(AuditEvent call, Decision decision, String reason) {
        audit.appendLimited(call.decision(decision).detail("reason", reason));
    }

    /** Records a call before it is made, and returns its sequence number in the audit trail. */
    long allowed(AuditEvent call, InstancePool.Need need, Instance instance) {
        List<String> volumes = need.mounts().stream()
                .map(mount -> mount.name() + ":" + mount.path() + (mount.readOnly() ? ":ro" : ":rw"))
                .toList();
        return audit.appendLimited(call.decision(Decision.ALLOW)
                .sandbox(instance.sandbox.id())
                .policy(need.rights().digest())
                .detail("egress", need.rights().egress())
                .detail("volumes", volumes));
    }

    /** Records how a call ended, if it failed or used the network. */
    void ended(Principal caller, String subject, Instance instance, long call, @Nullable String failure) {
        List<AuditRecord> egress = egress(instance.sandbox.id(), call);
        if (failure != null || !egress.isEmpty()) {
            audit.append(AuditEvent.of(RESULT)
                    .key(caller.name())
                    .sandbox(instance.sandbox.id())
                    .subject(subject)
                    .detail("call", call)
                    .detail("failure", failure)
                    .detail("reached", subjects(egress, Decision.ALLOW))
                    .detail("refused", subjects(egress, Decision.DENY)));
        }
    }

    /** The rules that would have let a sandbox's refused requests through. */
    List<Rule> wantedBy(String sandbox) {
        return rules(String.valueOf(subjects(egress(sandbox, 0), Decision.DENY)));
    }

    /** For each tool of a server, the rules that would have let the refused requests of its latest calls through. */
    Map<String, List<Rule>> wantedByTools(String server) {
        Map<String, String> refused = new TreeMap<>();
        AuditFilter results = AuditFilter.ALL.withAction(RESULT);
        for (AuditRecord result : audit.before(Principal.OPERATOR, results, Long.MAX_VALUE, AuditTrail.LARGEST_PAGE)
                .records()) {
            if (result.subject().startsWith(server + "/")) {
                String tool = result.subject().substring(server.length() + 1);
                refused.merge(tool, result.details().getOrDefault("refused", "") + "\n", String::concat);
            }
        }
        return Maps.transformValues(refused, CallLog::rules);
    }

    private static List<Rule> rules(String refused) {
        Suggestions suggestions = new Suggestions(List.of());
        refused.lines().distinct().forEach(subject -> {
            try {
                List<String> parts = Splitter.on(' ').limit(2).splitToList(subject);
                if (parts.size() == 2) {
                    suggestions.add(Request.of(parts.get(0), parts.get(1)));
                } else if (subject.contains(":")) {
                    Request tunnel = Request.of("GET", "https://" + subject);
                    suggestions.add(tunnel.host(), tunnel.port());
                }
            } catch (GloveboxException noRuleCouldAllowIt) {
                return;
            }
        });
        return suggestions.rules();
    }

    private List<AuditRecord> egress(String sandbox, long after) {
        AuditFilter filter = AuditFilter.ALL.withSandbox(sandbox).withAction("egress");
        return audit.after(Principal.OPERATOR, filter, after, AuditTrail.LARGEST_PAGE)
                .records();
    }

    private static @Nullable String subjects(List<AuditRecord> records, Decision verdict) {
        return Strings.emptyToNull(records.stream()
                .filter(record -> record.verdict() == verdict)
                .map(record -> record.subject().replaceFirst("(?s)\\?.*", ""))
                .distinct()
                .limit(MAX_LISTED)
                .collect(Collectors.joining("\n")));
    }
}
