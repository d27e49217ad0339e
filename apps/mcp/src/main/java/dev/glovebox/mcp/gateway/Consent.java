package dev.glovebox.mcp.gateway;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.glovebox.api.Approval;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.ledger.ApprovalRequest;
import dev.glovebox.ledger.Approvals;
import dev.glovebox.ledger.Ticket;
import dev.glovebox.mcp.protocol.Call;
import dev.glovebox.mcp.protocol.Json;
import dev.glovebox.policy.ApprovalSettings;
import dev.glovebox.policy.mcp.ToolRule;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** Gets a person's yes before a tool runs: through the inbox or, where the policy allows, the client's own prompt. */
final class Consent {
    /** Well under the minute after which many clients give up. A later yes is spent by the retry. */
    private static final Duration HOLD = Duration.ofSeconds(25);

    /** Arguments that do not fit in a prompt go to the inbox, so that what is shown is always all that is sent. */
    private static final int MOST_SHOWN = 4_000;

    private final Approvals approvals;
    private final Cache<String, String> sessions = CacheBuilder.newBuilder()
            .maximumSize(100_000)
            .expireAfterWrite(Duration.ofDays(1))
            .build();

    /**
     * A call that may need a yes.
     *
     * @param pin the digest of the server's pin, so that no yes outlives a change of it
     */
    record Asked(String server, String pin, Tool tool, JsonNode arguments, Pool.Need need) {}

    Consent(Approvals approvals) {
        this.approvals = approvals;
    }

    /** Returns who agreed, or null if nobody had to. Without a yes it throws, in words for the model. */
    @Nullable
    String obtain(Asked asked, ApprovalSettings settings, Call call, Consumer<String> onHeld) {
        ToolRule.Approve approve = asked.tool().rule().approve();
        if (approve == ToolRule.Approve.NEVER) {
            return null;
        }
        String holder = "mcp:" + Json.exactHash(StringNode.valueOf(call.session() + "\n" + asked.pin()));
        String memory = holder + "/" + asked.tool().name();
        String approver = sessions.getIfPresent(memory);
        if (approver == null) {
            String shown = SafeText.line(asked.arguments().toString());
            approver = settings.elicitation() && call.canElicit() && shown.length() <= MOST_SHOWN
                    ? prompt(asked, shown, call)
                    : inbox(asked, holder, settings, call, onHeld);
        }
        if (approve == ToolRule.Approve.SESSION) {
            sessions.asMap().putIfAbsent(memory, approver);
        }
        return approver;
    }

    private static String prompt(Asked asked, String arguments, Call call) {
        ObjectNode form =
                Json.object().put("message", "Glovebox asks: %s\nArguments: %s".formatted(summary(asked), arguments));
        ObjectNode schema = form.putObject("requestedSchema").put("type", "object");
        schema.putObject("properties")
                .putObject("approve")
                .put("type", "boolean")
                .put("title", "Allow it")
                .put("default", false);
        schema.putArray("required").add("approve");
        JsonNode answer =
                call.elicit(Map.of("approval", form)).values().iterator().next();
        if (!"accept".equals(Json.string(answer, "action"))
                || !answer.at("/content/approve").equals(form.booleanNode(true))) {
            throw refused("The user did not approve this call, so it was not made. Do not try it again.");
        }
        return "client prompt";
    }

    private String inbox(Asked asked, String holder, ApprovalSettings settings, Call call, Consumer<String> onHeld) {
        ApprovalRequest request = ApprovalRequest.toolCall(
                holder,
                asked.need().caller().name(),
                asked.server(),
                asked.tool().name(),
                List.of(
                        "Definition: " + asked.tool().hash(),
                        "Grant: " + asked.need().rights().digest()),
                summary(asked),
                "approve: " + asked.tool().rule().approve(),
                settings.expire());
        Ticket ticket = approvals.submit(request, Json.sorted(asked.arguments()));
        Approval approval = ticket.approval();
        if (approval.state() == Approval.State.PENDING) {
            onHeld.accept(approval.id());
            try {
                approval = call.await(
                        ticket.decided(), settings.mode() == ApprovalSettings.Mode.HOLD ? HOLD : Duration.ZERO);
            } catch (TimeoutException e) {
                throw new Waiting(approval.id());
            }
        }
        call.checkWanted();
        String outcome = switch (approval.state()) {
            case DENIED -> "was denied. Do not try it again";
            case EXPIRED -> "expired before anyone decided";
            default -> "was spent by an identical call";
        };
        return ticket.redeem()
                .map(Approval::decidedBy)
                .orElseThrow(() -> refused("The call was not made: its approval %s %s."
                        .formatted(ticket.approval().id(), outcome)));
    }

    private static String summary(Asked asked) {
        List<String> rights = new ArrayList<>();
        asked.need().rights().egress().forEach(rule -> rights.add(rule.label()));
        asked.tool().grant().secrets().forEach(secret -> rights.add("the secret " + secret));
        asked.need()
                .mounts()
                .forEach(mount -> rights.add(
                        "%s the volume %s".formatted(mount.readOnly() ? "reading" : "changing", mount.name())));
        return SafeText.line("run the tool %s of the server %s %s, with %s."
                .formatted(
                        asked.tool().name(),
                        asked.server(),
                        asked.tool().rule().approve() == ToolRule.Approve.SESSION
                                ? "for the rest of this session"
                                : "once",
                        rights.isEmpty() ? "no network and no files" : String.join(", ", rights)));
    }

    private static GloveboxException refused(String message) {
        return new GloveboxException(ErrorCode.FORBIDDEN, message);
    }

    /** Nobody has decided yet. */
    static final class Waiting extends GloveboxException {
        Waiting(String id) {
            super(
                    ErrorCode.FORBIDDEN,
                    ("The call was not made: it waits for approval %s. Ask the user to run `glovebox approve %s`, then"
                                    + " make the same call again, with the same arguments.")
                            .formatted(id, id));
        }
    }
}
