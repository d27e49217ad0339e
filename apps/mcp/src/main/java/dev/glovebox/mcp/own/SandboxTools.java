package dev.glovebox.mcp.own;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import com.google.common.io.Resources;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.Recovery;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.SandboxState;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.budget.Budgets;
import dev.glovebox.mcp.protocol.ArgumentSchema;
import dev.glovebox.mcp.protocol.McpCall;
import dev.glovebox.mcp.protocol.McpJson;
import dev.glovebox.mcp.protocol.Messages;
import dev.glovebox.mcp.protocol.RpcException;
import dev.glovebox.mcp.protocol.Service;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.Sandboxes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Glovebox's own MCP server. Each tool acts with the caller's rights, and none touches policy, approvals or the host. */
public final class SandboxTools {
    private static final ObjectNode DEFINITIONS = load();

    private final Map<String, ArgumentSchema> schemas = new ConcurrentHashMap<>();
    private final Outputs outputs;
    private final ProcessTools processes;
    private final CodeTools code;
    private final FileTools files;
    private final Sandboxes sandboxes;

    public SandboxTools(Sandboxes sandboxes, Budgets budgets, Clock clock) {
        this.sandboxes = sandboxes;
        outputs = new Outputs(budgets, clock);
        processes = new ProcessTools(outputs);
        code = new CodeTools(outputs);
        files = new FileTools(outputs);
    }

    /** Drops the kept outputs of keys that have ended, or have been idle for long. */
    public void sweep(Predicate<String> keyIsLive) {
        outputs.sweep(keyIsLive);
    }

    /** The tools that a caller's policy allows. */
    public Service serving(Principal caller, Predicate<String> allowed) {
        List<ObjectNode> tools = DEFINITIONS
                .path("tools")
                .valueStream()
                .map(ObjectNode.class::cast)
                .filter(tool -> allowed.test(tool.path("name").asString()))
                .toList();
        return new Service() {
            @Override
            public @Nullable String instructions() {
                return tools.isEmpty() ? null : McpJson.string(DEFINITIONS, "instructions");
            }

            @Override
            public List<ObjectNode> tools() {
                return tools;
            }

            @Override
            public ObjectNode serve(String method, ObjectNode params, McpCall call) {
                if (!method.equals("tools/call")) {
                    throw RpcException.methodNotFound(method);
                }
                String name = params.path("name").asString("");
                ObjectNode tool = tools.stream()
                        .filter(listed -> listed.path("name").asString().equals(name))
                        .findFirst()
                        .orElseThrow(() -> RpcException.unknownTool(name));
                JsonNode args = Messages.arguments(params);
                return schemas.computeIfAbsent(name, _ -> ArgumentSchema.strict(tool.path("inputSchema")))
                        .problems(args)
                        .map(problems -> Messages.toolError("Nothing was done. Correct the call: " + problems))
                        .orElseGet(() -> attempt(caller, name, args, call));
            }
        };
    }

    private ObjectNode attempt(Principal caller, String tool, JsonNode args, McpCall call) {
        try {
            return run(caller, tool, args, call);
        } catch (GloveboxException e) {
            return Messages.toolError(
                    switch (e.code()) {
                        case SANDBOX_NOT_FOUND ->
                            "There is no such sandbox. Find yours with sandbox_list, or make one with sandbox_create.";
                        case QUOTA_EXCEEDED ->
                            e.getMessage()
                                    + (e.getMessage().contains("sandboxes")
                                            ? " sandbox_list shows your sandboxes, and sandbox_destroy removes one."
                                            : "");
                        case SANDBOX_LOST -> e.getMessage() + ". A sandbox_exec does that too.";
                        default -> e.getMessage();
                    });
        }
    }

    private ObjectNode run(Principal caller, String tool, JsonNode args, McpCall call) {
        return switch (tool) {
            case "sandbox_create" -> create(caller, args, call);
            case "sandbox_list" ->
                facts(Messages.list(
                        "sandboxes", Lists.transform(sandboxes.list(caller, Map.of()), SandboxTools::describe)));
            case "sandbox_exec" -> processes.exec(caller, awake(caller, args), args, call);
            case "sandbox_run_code" -> code.run(caller, awake(caller, args).interpreter(), args, call);
            case "process_poll" -> processes.poll(caller, awake(caller, args), args, call);
            case "process_kill" -> processes.kill(awake(caller, args), args);
            case "sandbox_read_file" -> files.read(awake(caller, args), args, call);
            case "sandbox_write_file" -> files.write(awake(caller, args), args);
            case "sandbox_list_files" -> files.list(caller, awake(caller, args), args, call);
            case "sandbox_diff" -> files.diff(caller, find(caller, args), args, call);
            case "sandbox_snapshot" ->
                facts(McpJson.object()
                        .put("snapshot", find(caller, args).snapshot(null).id()));
            case "sandbox_rollback" -> {
                find(caller, args).rollback(args.path("snapshot").asString());
                yield Messages.toolText("The sandbox's files and processes are as they were at the snapshot.");
            }
            case "sandbox_fork" -> {
                ObjectNode result = McpJson.object();
                ArrayNode ids = result.putArray("sandboxes");
                find(caller, args).fork(args.path("count").asInt(1)).forEach(fork -> ids.add(fork.id()));
                yield facts(result);
            }
            case "sandbox_destroy" -> {
                find(caller, args).remove();
                yield Messages.toolText("The sandbox is gone.");
            }
            case "output_read" ->
                Messages.toolText(outputs.read(
                        caller,
                        args.path("output").asString(),
                        args.path("offset").asLong(0)));
            default -> throw RpcException.unknownTool(tool);
        };
    }

    private ObjectNode create(Principal caller, JsonNode args, McpCall call) {
        SandboxSpec.Builder spec = SandboxSpec.builder()
                .isolation(call.isolation())
                .image(McpJson.string(args, "image"))
                .from(McpJson.string(args, "snapshot"))
                .name(McpJson.string(args, "name"))
                .env(strings(args.path("env")));
        if (args.has("lifetime_minutes")) {
            spec.lifetime(Duration.ofMinutes(args.path("lifetime_minutes").asInt()));
        }
        for (JsonNode mount : args.path("volumes")) {
            spec.volume(new VolumeMount(
                    mount.path("name").asString(),
                    mount.path("path").asString(),
                    mount.path("read_only").asBoolean(false)));
        }
        AtomicInteger steps = new AtomicInteger();
        Progress progress = step -> call.progress(
                McpJson.object().put("progress", steps.incrementAndGet()).put("message", step));
        return facts(describe(sandboxes.create(caller, spec.build(), progress).info()));
    }

    private Sandbox find(Principal caller, JsonNode args) {
        return sandboxes.get(caller, args.path("sandbox").asString());
    }

    /** A model has no tool to resume a sandbox, so that is done here. After a loss the call fails, so that it learns what is left. */
    private Sandbox awake(Principal caller, JsonNode args) {
        Sandbox sandbox = find(caller, args);
        SandboxInfo before = sandbox.info();
        if (before.state() == SandboxState.PAUSED || before.state() == SandboxState.LOST) {
            sandbox.resume();
            Recovery recovery = sandbox.info().recovery();
            if (recovery != null) {
                throw Errors.conflict(
                        "Nothing was done. The sandbox was lost (%s), and is back with %s. Check your work, and call again."
                                .formatted(before.reason(), recovery.describe()));
            }
        }
        return sandbox;
    }

    private static ObjectNode describe(SandboxInfo info) {
        return McpJson.object()
                .put("sandbox", info.id())
                .put("name", info.name())
                .put("state", Ascii.toLowerCase(info.state().name()))
                .put("isolation", info.isolation().toString())
                .put("image", info.image())
                .put("workdir", info.workdir())
                .removeNulls();
    }

    /** A result that both a model and a program can read. */
    static ObjectNode facts(ObjectNode facts) {
        return Messages.toolText(facts.toString()).set("structuredContent", facts);
    }

    static Map<String, String> strings(JsonNode object) {
        return object.propertyStream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, entry -> entry.getValue().asString()));
    }

    private static ObjectNode load() {
        try {
            return McpJson.parse(Resources.toByteArray(Resources.getResource(SandboxTools.class, "tools.json")));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
