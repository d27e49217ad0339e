package dev.glovebox.mcp.protocol;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.support.Errors;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.node.ObjectNode;

/** The requests that are being served. */
final class OpenCalls {
    private static final Logger LOG = LoggerFactory.getLogger(OpenCalls.class);
    private static final int MAX_PER_KEY = 128;

    private final Map<String, Set<OpenCall>> byKey = new ConcurrentHashMap<>();
    private final Methods methods;

    OpenCalls(Methods methods) {
        this.methods = methods;
    }

    /** Starts to serve a request or, for a retry with input, finds the call that waits for that input. */
    OpenCall open(McpRequest request) {
        String state = McpJson.string(request.params(), "requestState");
        if (state != null) {
            for (OpenCall waiting : of(request.caller())) {
                if (waiting.resume(request, state)) {
                    return waiting;
                }
            }
            throw RpcException.invalidParams(
                    "This requestState is used, has expired or belongs to another call. Make the call again without it.");
        }
        OpenCall call = new OpenCall(request);
        byKey.compute(request.caller().id(), (key, known) -> {
            Set<OpenCall> open = known == null ? ConcurrentHashMap.newKeySet() : known;
            if (open.size() >= MAX_PER_KEY) {
                throw Errors.overQuota("This key has %d requests open. Wait for some to end.".formatted(MAX_PER_KEY));
            }
            open.add(call);
            return open;
        });
        Thread.ofVirtual().name("mcp-request").start(() -> serve(call));
        return call;
    }

    /** Cancels those of a caller's requests that match. */
    void cancel(Principal caller, Predicate<McpRequest> which) {
        of(caller).stream().filter(open -> which.test(open.request())).forEach(OpenCall::cancel);
    }

    void cancelAll() {
        byKey.values().forEach(open -> open.forEach(OpenCall::cancel));
    }

    private Set<OpenCall> of(Principal caller) {
        return byKey.getOrDefault(caller.id(), Set.of());
    }

    private void serve(OpenCall call) {
        try {
            ObjectNode result = methods.serve(call);
            call.send(Messages.result(call.request().id(), result));
        } catch (RuntimeException | StackOverflowError | OutOfMemoryError e) {
            call.send(Messages.error(call.request().id(), asError(e, call.request())));
        } finally {
            byKey.computeIfPresent(call.request().caller().id(), (key, open) -> {
                open.remove(call);
                return open.isEmpty() ? null : open;
            });
        }
    }

    private static RpcException asError(Throwable failure, McpRequest request) {
        return switch (failure) {
            case RpcException e
            when request.modern() && e.code() == RpcException.LEGACY_RESOURCE_NOT_FOUND ->
                new RpcException(
                        RpcException.INVALID_PARAMS, e.getMessage(), e.toJson().get("data"));
            case RpcException e -> e;
            case GloveboxException e -> new RpcException(RpcException.INTERNAL_ERROR, e.getMessage());
            case McpCall.Cancelled e -> new RpcException(RpcException.INTERNAL_ERROR, "The call was cancelled.");
            default -> {
                LOG.error("An MCP request failed", failure);
                yield new RpcException(RpcException.INTERNAL_ERROR, "Glovebox failed. The daemon's log has the cause.");
            }
        };
    }
}
