package dev.glovebox.mcp.gateway;

import dev.glovebox.api.Decision;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.mcp.gateway.catalog.Definitions;
import dev.glovebox.mcp.gateway.catalog.PinnedTool;
import dev.glovebox.mcp.gateway.pool.Instance;
import dev.glovebox.mcp.gateway.pool.InstancePool;
import dev.glovebox.mcp.protocol.McpCall;
import dev.glovebox.mcp.protocol.McpJson;
import dev.glovebox.mcp.protocol.Messages;
import dev.glovebox.policy.Policy;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** One call of a listed tool: authorize, check the arguments, get consent, lease an instance, invoke and record. */
final class ToolCall {
    private final PinnedServer server;
    private final PinnedServer.Caller caller;
    private final PinnedTool tool;
    private final ObjectNode params;
    private final JsonNode arguments;
    private final McpCall call;

    /** Once the tool is invoked the call has its own audit record, so a failure is not recorded as a refusal too. */
    private boolean invoked;

    ToolCall(PinnedServer server, PinnedServer.Caller caller, PinnedTool tool, ObjectNode params, McpCall call) {
        this.server = server;
        this.caller = caller;
        this.tool = tool;
        this.params = params;
        this.arguments = Messages.arguments(params);
        this.call = call;
    }

    ObjectNode run(Consent consent, CallLog log) {
        try {
            authorize();
            tool.check(arguments);
            InstancePool.Need need = bindGrant();
            String approver = consent.obtain(
                    new Consent.Subject(server.name(), server.digest, tool, arguments, need),
                    caller.approvals(),
                    call,
                    id -> log.stopped(event(), Decision.ASK, "It waits for approval " + id + "."));
            return server.lease(need, approver != null, call, instance -> invoke(need, approver, instance));
        } catch (GloveboxException e) {
            if (!invoked && !(e instanceof Consent.Pending)) {
                log.stopped(event(), Decision.DENY, e.getMessage());
            }
            return Messages.toolError(e.getMessage());
        }
    }

    private void authorize() {
        server.requireUnchanged(Definitions.TOOL + tool.name());
        if (!caller.allowed().test(tool.name())) {
            throw Errors.forbidden("This key may no longer call the tool.");
        }
    }

    private InstancePool.Need bindGrant() {
        Policy rights = tool.grant()
                .bind(arguments)
                .withCaFiles(
                        file -> Path.of(server.pin.directory()).resolve(file).toString());
        return new InstancePool.Need(caller.principal(), rights, tool.grant().volumes());
    }

    private ObjectNode invoke(InstancePool.Need need, @Nullable String approver, Instance instance) {
        // The tool or the key's policy may have changed while the call waited.
        authorize();
        invoked = true;
        ObjectNode sent =
                McpJson.shallowCopy(params).retain("name", "inputResponses").set("arguments", arguments);
        AuditEvent event = event().approver(approver);
        return server.forward(event, subject(), need, instance, () -> instance.client.call("tools/call", sent, call));
    }

    private String subject() {
        return server.name() + "/" + tool.name();
    }

    private AuditEvent event() {
        return CallLog.call(caller.principal(), subject())
                .rule(tool.rule().grantName())
                .detail("definition", tool.hash())
                .detail("image", server.pin.code().hash())
                .detail("arguments", McpJson.exactHash(arguments));
    }
}
