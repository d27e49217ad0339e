package dev.glovebox.mcp.gateway;

import com.google.common.base.Ticker;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.glovebox.api.Approval;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.ApprovalRequest;
import dev.glovebox.ledger.Approvals;
import dev.glovebox.ledger.Ticket;
import dev.glovebox.mcp.gateway.catalog.PinnedTool;
import dev.glovebox.mcp.gateway.pool.InstancePool;
import dev.glovebox.mcp.protocol.McpCall;
import dev.glovebox.mcp.protocol.McpJson;
import dev.glovebox.policy.ApprovalSettings;
import dev.glovebox.policy.mcp.ToolRule;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** Gets a person's approval before a tool runs: in the inbox or, if the policy allows, in the client's own prompt. */
final class Consent {
    /** Well under the minute after which many clients give up. A later approval is used when the client retries. */
    private static final Duration HOLD = Duration.ofSeconds(25);

    /** Arguments that do not fit in a prompt go to the inbox, so that what is shown is always all that is sent. */
    private static final int MAX_SHOWN = 4_000;

    private final Approvals approvals;

    /** The approver of each tool that was approved for a whole session. */
    private final Cache<String, String> sessions;

    /**
     * A call that may need approval.
     *
     * @param pin the digest of the server's pin, so that no approval outlives a change of the pin
     */
    record Subject(String server, String pin, PinnedTool tool, JsonNode arguments, InstancePool.Need need) {}

    Consent(Approvals approvals, Clock clock) {
        this.approvals = approvals;
        this.sessions = CacheBuilder.newBuilder()
                .maximumSize(100_000)
                .expireAfterWrite(Duration.ofDays(1))
                .ticker(new Ticker() {
                    @Override
                    public long read() {
                        return TimeUnit.MILLISECONDS.toNanos(clock.millis());
                    }
                })
                .build();
    }

    /** Returns the approver, or null if the tool needs no approval. A refusal is thrown, worded for the model. */
    @Nullable
    String obtain(Subject subject, ApprovalSettings settings, McpCall call, Consumer<String> onHeld) {
        ToolRule.Approve approve = subject.tool().rule().approve();
        if (approve == ToolRule.Approve.NEVER) {
            return null;
        }
        String holder = "mcp:" + McpJson.exactHash(StringNode.valueOf(call.session() + "\n" + subject.pin()));
        String sessionKey = holder + "/" + subject.tool().name();
        String approver = sessions.getIfPresent(sessionKey);
        if (approver == null) {
            String shown = SafeText.line(subject.arguments().toString());
            approver = settings.elicitation() && call.canElicit() && shown.length() <= MAX_SHOWN
                    ? prompt(subject, shown, call)
                    : inbox(subject, holder, settings, call, onHeld);
        }
        if (approve == ToolRule.Approve.SESSION) {
            sessions.asMap().putIfAbsent(sessionKey, approver);
        }
        return approver;
    }

    private static String prompt(Subject subject, String arguments, McpCall call) {
        ObjectNode form = McpJson.object()
                .put("message", "Glovebox asks: %s\nArguments: %s".formatted(summary(subject), arguments));
        ObjectNode schema = form.putObject("requestedSchema").put("type", "object");
        schema.putObject("properties")
                .putObject("approve")
                .put("type", "boolean")
                .put("title", "Allow it")
                .put("default", false);
        schema.putArray("required").add("approve");
        JsonNode answer = call.elicit("approval", form);
        if (!"accept".equals(McpJson.string(answer, "action"))
                || !answer.at("/content/approve").equals(form.booleanNode(true))) {
            throw Errors.forbidden("The user did not approve this call, so it was not made. Do not try it again.");
        }
        return "client prompt";
    }

    private String inbox(
            Subject subject, String holder, ApprovalSettings settings, McpCall call, Consumer<String> onHeld) {
        ApprovalRequest request = ApprovalRequest.toolCall(
                holder,
                subject.need().caller().name(),
                subject.server(),
                subject.tool().name(),
                List.of(
                        "Definition: " + subject.tool().hash(),
                        "Grant: " + subject.need().rights().digest()),
                summary(subject),
                "approve: " + subject.tool().rule().approve(),
                settings.expire());
        Ticket ticket = approvals.submit(request, McpJson.sorted(subject.arguments()));
        Approval approval = ticket.approval();
        if (approval.state() == Approval.State.PENDING) {
            onHeld.accept(approval.id());
            try {
                approval = call.await(
                        ticket.decided(), settings.mode() == ApprovalSettings.Mode.HOLD ? HOLD : Duration.ZERO);
            } catch (TimeoutException e) {
                throw new Pending(approval.id());
            }
        }
        call.checkWanted();
        String outcome = switch (approval.state()) {
            case DENIED -> "was denied. Do not try it again";
            case EXPIRED -> "expired before anyone decided";
            default -> "was used by an identical call";
        };
        return ticket.redeem()
                .map(Approval::decidedBy)
                .orElseThrow(() -> Errors.forbidden("The call was not made: its approval %s %s."
                        .formatted(ticket.approval().id(), outcome)));
    }

    private static String summary(Subject subject) {
        List<String> rights = new ArrayList<>();
        subject.need().rights().egress().forEach(rule -> rights.add(rule.label()));
        subject.tool().grant().secrets().forEach(secret -> rights.add("the secret " + secret));
        for (VolumeMount mount : subject.need().mounts()) {
            rights.add((mount.readOnly() ? "reading" : "changing") + " the volume " + mount.name());
        }
        boolean session = subject.tool().rule().approve() == ToolRule.Approve.SESSION;
        String scope = session ? "for the rest of this session" : "once";
        String granted = rights.isEmpty() ? "no network and no files" : String.join(", ", rights);
        return SafeText.line("run the tool %s of the server %s %s, with %s."
                .formatted(subject.tool().name(), subject.server(), scope, granted));
    }

    /** Nobody has decided yet. */
    static final class Pending extends GloveboxException {
        Pending(String id) {
            super(
                    ErrorCode.FORBIDDEN,
                    ("The call was not made: it waits for approval %s. Ask the user to run `glovebox approve %s`, then"
                                    + " make the same call again, with the same arguments.")
                            .formatted(id, id));
        }
    }
}
