package dev.glovebox.mcp.gateway;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.glovebox.api.Decision;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.mcp.gateway.catalog.Catalog;
import dev.glovebox.mcp.gateway.catalog.Definitions;
import dev.glovebox.mcp.gateway.catalog.Pin;
import dev.glovebox.mcp.gateway.catalog.PinnedTool;
import dev.glovebox.mcp.gateway.client.ServerFault;
import dev.glovebox.mcp.gateway.pool.Instance;
import dev.glovebox.mcp.gateway.pool.InstanceFactory;
import dev.glovebox.mcp.gateway.pool.InstancePool;
import dev.glovebox.mcp.gateway.pool.InstancePool.Need;
import dev.glovebox.mcp.protocol.McpCall;
import dev.glovebox.mcp.protocol.McpJson;
import dev.glovebox.mcp.protocol.Messages;
import dev.glovebox.mcp.protocol.RpcException;
import dev.glovebox.mcp.protocol.Service;
import dev.glovebox.policy.ApprovalSettings;
import dev.glovebox.policy.Policy;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/** One pinned server: what it offers each caller, and how a request reaches one of its instances. */
final class PinnedServer {
    private static final int MAX_CALLS = 16;
    private static final Duration MAX_WAIT = Duration.ofMinutes(2);

    /** A key, the tools that its policy allows at this moment, and how its calls are approved. */
    record Caller(Principal principal, Predicate<String> allowed, ApprovalSettings approvals) {}

    final Pin pin;
    final String digest;
    final InstancePool pool;
    private final Map<String, PinnedTool> tools;
    private final InstanceFactory factory;
    private final Catalog catalog;
    private final Consent consent;
    private final CallLog log;
    private final Semaphore callSlots = new Semaphore(MAX_CALLS, true);

    PinnedServer(Pin pin, InstanceFactory factory, InstancePool pool, Catalog catalog, Consent consent, CallLog log) {
        this.pin = pin;
        this.digest = pin.digest();
        this.tools = PinnedTool.usable(pin.definitions(), factory.manifest());
        this.factory = factory;
        this.pool = pool;
        this.catalog = catalog;
        this.consent = consent;
        this.log = log;
    }

    String name() {
        return factory.manifest().name();
    }

    Service serving(Caller caller) {
        return new Service() {
            @Override
            public Set<String> features() {
                return Set.copyOf(pin.features());
            }

            @Override
            public @Nullable String instructions() {
                return pin.definitions().instructions();
            }

            @Override
            public List<ObjectNode> tools() {
                return usable(caller).map(PinnedTool::definition).toList();
            }

            @Override
            public List<ObjectNode> prompts() {
                return pin.definitions().all(Definitions.PROMPT).stream()
                        .filter(prompt -> !isQuarantined(
                                Definitions.PROMPT + prompt.path("name").asString()))
                        .toList();
            }

            @Override
            public ObjectNode serve(String method, ObjectNode params, McpCall call) {
                return method.equals("tools/call")
                        ? callTool(caller, params, call)
                        : read(caller.principal(), method, params, call);
            }

            @Override
            public void expectCalls() {
                usable(caller)
                        .map(tool -> tool.grant().volumes())
                        .distinct()
                        .forEach(mounts -> pool.expect(caller.principal(), mounts));
            }
        };
    }

    private Stream<PinnedTool> usable(Caller caller) {
        return tools.values().stream()
                .filter(tool -> caller.allowed().test(tool.name()) && !isQuarantined(Definitions.TOOL + tool.name()));
    }

    private ObjectNode callTool(Caller caller, ObjectNode params, McpCall call) {
        String name = params.path("name").asString("");
        PinnedTool tool = tools.get(name);
        if (tool == null || !caller.allowed().test(name)) {
            AuditEvent event = CallLog.call(caller.principal(), name() + "/" + name);
            log.stopped(event, Decision.DENY, "The manifest or the key's policy does not list it.");
            throw RpcException.unknownTool(name);
        }
        return new ToolCall(this, caller, tool, params, call).run(consent, log);
    }

    /** Resources, prompts and completions run with no grant. */
    private ObjectNode read(Principal caller, String method, ObjectNode params, McpCall call) {
        String prompt = method.equals("prompts/get")
                ? params.path("name").asString("")
                : McpJson.string(params.path("ref"), "name");
        if (prompt != null && !pin.definitions().parts().containsKey(Definitions.PROMPT + prompt)) {
            throw RpcException.invalidParams("There is no prompt '%s'.".formatted(Messages.brief(prompt)));
        }
        String target = prompt != null ? prompt : params.path("uri").asString("");
        String subject = String.join(" ", name(), method, target).strip();
        Need need = new Need(caller, Policy.NONE, List.of());
        return lease(need, false, call, instance -> {
            if (prompt != null) {
                requireUnchanged(Definitions.PROMPT + prompt);
            }
            AuditEvent event = CallLog.call(caller, subject);
            return forward(event, subject, need, instance, () -> instance.client.call(method, params, call));
        });
    }

    private boolean isQuarantined(String part) {
        return catalog.isQuarantined(name(), pin, part);
    }

    void requireUnchanged(String part) {
        if (isQuarantined(part)) {
            throw Errors.forbidden(
                    "The %s is quarantined: the server has changed its definition. The operator must run `glovebox mcp review %s`."
                            .formatted(Messages.brief(part), name()));
        }
    }

    /** Locks the need's volumes, runs work on an instance that fits the need, and gives the instance back. */
    ObjectNode lease(Need need, boolean approved, McpCall call, Function<Instance, ObjectNode> work) {
        return factory.volumes().whileLocked(need.mounts(), () -> {
            if (!Uninterruptibles.tryAcquireUninterruptibly(callSlots, MAX_WAIT)) {
                throw new GloveboxException(
                        ErrorCode.AT_CAPACITY,
                        "The server '%s' is busy with other calls. Try again.".formatted(name()));
            }
            try {
                call.checkWanted();
                Instance instance = pool.acquire(need);
                try {
                    factory.verifyIfChanged(instance);
                    call.checkWanted();
                    return work.apply(instance);
                } finally {
                    pool.release(need, instance, approved);
                }
            } finally {
                callSlots.release();
            }
        });
    }

    /** Records a request, gives the instance the rights of the need, sends the request, and records its end. */
    ObjectNode forward(AuditEvent event, String subject, Need need, Instance instance, Supplier<ObjectNode> request) {
        long record = log.allowed(event, need, instance);
        String failure = null;
        try {
            instance.bind(need.rights());
            ObjectNode result = request.get();
            instance.flush();
            verifyAfter(instance);
            return result;
        } catch (RuntimeException e) {
            failure = e.getMessage();
            throw e;
        } finally {
            log.ended(need.caller(), subject, instance, record, failure);
        }
    }

    /** The call has been made, so its result counts even if the server fails now. */
    private void verifyAfter(Instance instance) {
        try {
            factory.verifyIfChanged(instance);
        } catch (ServerFault e) {
            instance.client.close();
        }
    }
}
