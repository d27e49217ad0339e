package dev.glovebox.mcp.gateway;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.glovebox.api.Decision;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.mcp.protocol.Call;
import dev.glovebox.mcp.protocol.Json;
import dev.glovebox.mcp.protocol.Messages;
import dev.glovebox.mcp.protocol.RpcException;
import dev.glovebox.mcp.protocol.Service;
import dev.glovebox.policy.ApprovalSettings;
import dev.glovebox.policy.Policy;
import dev.glovebox.policy.mcp.Manifest;
import dev.glovebox.policy.mcp.ToolRule;
import dev.glovebox.runtime.GloveboxRuntime;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** One pinned server: what it offers each caller, and the path of a call from its checks to its audit record. */
final class Server implements AutoCloseable {
    private static final int MOST_AT_ONCE = 16;
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    /** What all servers use. */
    record Shared(
            GloveboxRuntime runtime, VolumeTurns turns, Spares spares, Consent consent, CallLog log, Clock clock) {}

    private final Shared shared;
    private final Pin pin;
    private final String digest;
    private final Manifest manifest;
    private final Map<String, Tool> tools = new LinkedHashMap<>();
    private final Predicate<String> quarantined;
    private final Launcher launcher;
    private final Pool pool;
    private final Semaphore room = new Semaphore(MOST_AT_ONCE, true);

    /** The predicate takes the name of a part of the definitions. */
    Server(Shared shared, Pin pin, Predicate<String> quarantined, Consumer<Definitions> observer) {
        this.shared = shared;
        this.pin = pin;
        this.digest = pin.digest();
        this.manifest = Manifest.parse(pin.manifest());
        this.quarantined = quarantined;
        for (ObjectNode definition : pin.definitions().all(Definitions.TOOL)) {
            ToolRule rule = manifest.tools().get(definition.path("name").asString());
            if (rule != null && Reviews.problem(definition, rule).isEmpty()) {
                tools.put(definition.path("name").asString(), Tool.of(definition, rule));
            }
        }
        this.launcher = new Launcher(
                shared.runtime(), shared.turns(), manifest, pin.code(), List.of(pin.isolation()), observer);
        this.pool = manifest.mode() == Manifest.Mode.POOLED
                ? new KeptPool(launcher, shared.turns(), shared.clock())
                : new FreshPool(launcher, shared.turns(), shared.spares(), manifest.cachesVolumes());
    }

    static GloveboxException replaced() {
        return new GloveboxException(
                ErrorCode.CONFLICT, "The operator has changed or removed this server. List the tools again.");
    }

    /** The server as one caller may use it. The predicate says which tools the caller's policy allows right now. */
    Service serving(Principal caller, Predicate<String> allowed, ApprovalSettings approvals) {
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
                return usable(allowed).map(Tool::definition).toList();
            }

            @Override
            public List<ObjectNode> prompts() {
                return pin.definitions().all(Definitions.PROMPT).stream()
                        .filter(prompt -> !quarantined.test(
                                Definitions.PROMPT + prompt.path("name").asString()))
                        .toList();
            }

            @Override
            public ObjectNode serve(String method, ObjectNode params, Call call) {
                return method.equals("tools/call")
                        ? callTool(caller, allowed, approvals, params, call)
                        : read(caller, method, params, call);
            }

            @Override
            public void expectCalls() {
                usable(allowed)
                        .map(tool -> tool.grant().volumes())
                        .distinct()
                        .forEach(mounts -> pool.expect(caller, mounts));
            }
        };
    }

    private Stream<Tool> usable(Predicate<String> allowed) {
        return tools.values().stream()
                .filter(tool -> allowed.test(tool.name()) && !quarantined.test(Definitions.TOOL + tool.name()));
    }

    private ObjectNode callTool(
            Principal caller, Predicate<String> allowed, ApprovalSettings approvals, ObjectNode params, Call call) {
        String name = params.path("name").asString("");
        String subject = manifest.name() + "/" + name;
        Tool tool = tools.get(name);
        if (tool == null || !allowed.test(name)) {
            shared.log()
                    .stopped(
                            CallLog.call(caller, subject),
                            Decision.DENY,
                            "The manifest or the key's policy does not list it.");
            throw RpcException.unknownTool(name);
        }
        JsonNode arguments = Messages.arguments(params);
        Supplier<AuditEvent> event = () -> CallLog.call(caller, subject)
                .rule(tool.rule().grantName())
                .detail("definition", tool.hash())
                .detail("image", pin.code().hash())
                .detail("arguments", Json.exactHash(arguments));
        Runnable recheck = () -> {
            requireUnchanged(Definitions.TOOL + name);
            if (!allowed.test(name)) {
                throw new GloveboxException(ErrorCode.FORBIDDEN, "This key may no longer call the tool.");
            }
        };
        AtomicBoolean made = new AtomicBoolean();
        try {
            recheck.run();
            tool.check(arguments);
            Policy rights = tool.grant()
                    .bind(arguments)
                    .withCaFiles(file -> Path.of(pin.directory()).resolve(file).toString());
            Pool.Need need = new Pool.Need(caller, rights, tool.grant().volumes());
            String approver = shared.consent()
                    .obtain(
                            new Consent.Asked(manifest.name(), digest, tool, arguments, need),
                            approvals,
                            call,
                            id -> shared.log().stopped(event.get(), Decision.ASK, "It waits for approval " + id + "."));
            ObjectNode sent =
                    Json.shallowCopy(params).retain("name", "inputResponses").set("arguments", arguments);
            return dispatch(need, approver != null, call, instance -> {
                recheck.run();
                made.set(true);
                return forward(
                        event.get().approver(approver),
                        subject,
                        need,
                        instance,
                        () -> instance.upstream.call("tools/call", sent, call));
            });
        } catch (GloveboxException e) {
            if (!made.get() && !(e instanceof Consent.Waiting)) {
                shared.log().stopped(event.get(), Decision.DENY, e.getMessage());
            }
            return Messages.toolError(e.getMessage());
        }
    }

    /** Resources, prompts and completions run with no grant. */
    private ObjectNode read(Principal caller, String method, ObjectNode params, Call call) {
        String prompt = method.equals("prompts/get")
                ? params.path("name").asString("")
                : Json.string(params.path("ref"), "name");
        if (prompt != null && !pin.definitions().parts().containsKey(Definitions.PROMPT + prompt)) {
            throw new RpcException(
                    RpcException.INVALID_PARAMS, "There is no prompt '%s'.".formatted(Messages.brief(prompt)));
        }
        String subject = "%s %s %s"
                .formatted(
                        manifest.name(),
                        method,
                        prompt != null ? prompt : params.path("uri").asString(""))
                .strip();
        Pool.Need need = new Pool.Need(caller, Policy.NONE, List.of());
        return dispatch(need, false, call, instance -> {
            if (prompt != null) {
                requireUnchanged(Definitions.PROMPT + prompt);
            }
            return forward(
                    CallLog.call(caller, subject),
                    subject,
                    need,
                    instance,
                    () -> instance.upstream.call(method, params, call));
        });
    }

    private void requireUnchanged(String part) {
        if (quarantined.test(part)) {
            throw new GloveboxException(
                    ErrorCode.FORBIDDEN,
                    "The %s is quarantined: the server has changed its definition. The operator must run `glovebox mcp review %s`."
                            .formatted(Messages.brief(part), manifest.name()));
        }
    }

    /** Runs work in a sandbox that fits a need, and takes the sandbox's rights away afterwards. */
    private ObjectNode dispatch(Pool.Need need, boolean approved, Call call, Function<Instance, ObjectNode> work) {
        return shared.turns().during(need.mounts(), () -> {
            if (!Uninterruptibles.tryAcquireUninterruptibly(room, PATIENCE)) {
                throw new GloveboxException(
                        ErrorCode.AT_CAPACITY,
                        "The server '%s' is busy with other calls. Try again.".formatted(manifest.name()));
            }
            try {
                call.checkWanted();
                Instance instance = pool.take(need);
                try {
                    verifyIfChanged(instance);
                    call.checkWanted();
                    return work.apply(instance);
                } finally {
                    pool.give(need, instance, approved);
                }
            } finally {
                room.release();
            }
        });
    }

    private ObjectNode forward(
            AuditEvent event, String subject, Pool.Need need, Instance instance, Supplier<ObjectNode> request) {
        long record = shared.log().allowed(event, need, instance);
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
            shared.log().ended(need.caller(), subject, instance, record, failure);
        }
    }

    /** The call has been made, so its result counts even if the server fails now. */
    private void verifyAfter(Instance instance) {
        try {
            verifyIfChanged(instance);
        } catch (ServerFault e) {
            instance.upstream.close();
        }
    }

    private void verifyIfChanged(Instance instance) {
        if (instance.upstream.hasChanged()) {
            launcher.verify(instance);
        }
    }

    void sweep(Predicate<String> keyIsLive) {
        pool.sweep(keyIsLive);
    }

    @Override
    public void close() {
        pool.close();
    }
}
