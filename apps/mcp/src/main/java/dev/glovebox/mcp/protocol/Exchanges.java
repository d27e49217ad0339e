package dev.glovebox.mcp.protocol;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.node.ObjectNode;

/** The requests that are being served. */
final class Exchanges {
    private static final Logger LOG = LoggerFactory.getLogger(Exchanges.class);
    private static final int MAX_PER_KEY = 128;

    private final Map<String, Set<Exchange>> byKey = new ConcurrentHashMap<>();
    private final Methods methods;

    Exchanges(Methods methods) {
        this.methods = methods;
    }

    /** Starts to serve a request, or finds the exchange that waits for it. */
    Exchange open(Request request) {
        String state = Json.string(request.params(), "requestState");
        if (state != null) {
            for (Exchange waiting : of(request.caller())) {
                if (waiting.resume(request, state)) {
                    return waiting;
                }
            }
            throw new RpcException(
                    RpcException.INVALID_PARAMS,
                    "This requestState is used, has expired or belongs to another call. Make the call again without it.");
        }
        Exchange exchange = new Exchange(request);
        byKey.compute(request.caller().id(), (key, known) -> {
            Set<Exchange> open = known == null ? ConcurrentHashMap.newKeySet() : known;
            if (open.size() >= MAX_PER_KEY) {
                throw new GloveboxException(
                        ErrorCode.QUOTA_EXCEEDED,
                        "This key has %d requests open. Wait for some to end.".formatted(MAX_PER_KEY));
            }
            open.add(exchange);
            return open;
        });
        Thread.ofVirtual().name("mcp-request").start(() -> serve(exchange));
        return exchange;
    }

    /** Cancels those of a caller's requests that match. */
    void cancel(Principal caller, Predicate<Request> which) {
        of(caller).stream().filter(open -> which.test(open.request())).forEach(Exchange::cancel);
    }

    void cancelAll() {
        byKey.values().forEach(open -> open.forEach(Exchange::cancel));
    }

    private Set<Exchange> of(Principal caller) {
        return byKey.getOrDefault(caller.id(), Set.of());
    }

    private void serve(Exchange exchange) {
        try {
            ObjectNode result = methods.serve(exchange);
            exchange.send(Messages.result(exchange.request().id(), result));
        } catch (RuntimeException | StackOverflowError | OutOfMemoryError e) {
            exchange.send(Messages.error(exchange.request().id(), asError(e, exchange.request())));
        } finally {
            byKey.computeIfPresent(exchange.request().caller().id(), (key, open) -> {
                open.remove(exchange);
                return open.isEmpty() ? null : open;
            });
        }
    }

    private static RpcException asError(Throwable failure, Request request) {
        return switch (failure) {
            case RpcException e
            when request.modern() && e.code() == RpcException.LEGACY_RESOURCE_NOT_FOUND ->
                new RpcException(
                        RpcException.INVALID_PARAMS, e.getMessage(), e.toJson().get("data"));
            case RpcException e -> e;
            case GloveboxException e -> new RpcException(RpcException.INTERNAL_ERROR, e.getMessage());
            case Call.Cancelled e -> new RpcException(RpcException.INTERNAL_ERROR, "The call was cancelled.");
            default -> {
                LOG.error("An MCP request failed", failure);
                yield new RpcException(RpcException.INTERNAL_ERROR, "Glovebox failed. The daemon's log has the cause.");
            }
        };
    }
}
