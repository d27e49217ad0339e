package dev.glovebox.server.api;

import dev.glovebox.api.Approval;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.Rights;
import dev.glovebox.ledger.Approvals;
import dev.glovebox.ledger.Keys;
import dev.glovebox.ledger.Subscription;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.runtime.Sandboxes;
import dev.glovebox.server.http.Access;
import dev.glovebox.server.http.EventStream;
import dev.glovebox.server.http.RouteCall;
import dev.glovebox.server.http.Routes;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** The inbox of approvals that wait for a person's decision. */
record ApprovalRoutes(Approvals approvals, Keys keys, Sandboxes sandboxes) {
    private static final Map<String, Class<?>> EVENTS = Map.of("approval", Approval.class);

    void declare(Routes routes) {
        routes.get("/approvals", Access.APPROVER, "List the approvals that wait")
                .returnsList(Approval.class, call -> approvals.pending(call.caller()));
        routes.get("/approvals/events", Access.APPROVER, "Follow approvals: those that wait, then each change")
                .streams(
                        EVENTS,
                        (call, events) -> follow(call, events, () -> approvals.pending(call.caller()), _ -> true));
        routes.get("/approvals/standing", Access.APPROVER, "List the standing approvals")
                .returnsList(Approval.class, call -> approvals.allStanding(call.caller()));
        routes.get("/approvals/{id}", Access.APPROVER, "Describe an approval")
                .returns(Approval.class, call -> approvals.get(call.caller(), call.path("id")));
        routes.get("/approvals/{id}/body", Access.APPROVER, "Read the whole body of a request that waits")
                .returnsBytes("application/octet-stream", (call, out) -> {
                    try (InputStream body = approvals.body(call.caller(), call.path("id"))) {
                        body.transferTo(out);
                    }
                });
        routes.post("/approvals/{id}/approve", Access.APPROVER, "Approve a request")
                .body(Rights.Yes.class)
                .returns(
                        Approval.class,
                        call -> approvals.approve(
                                call.caller(),
                                call.path("id"),
                                Objects.requireNonNullElse(
                                        call.body(Rights.Yes.class).scope(), Approval.Scope.ONCE)));
        routes.post("/approvals/{id}/deny", Access.APPROVER, "Deny a request, or withdraw its approval")
                .returns(Approval.class, call -> approvals.deny(call.caller(), call.path("id")));
        routes.get("/sandboxes/{id}/approvals", Access.AGENT, "List a sandbox's approvals that wait")
                .returnsList(
                        Approval.class,
                        call -> approvals.pendingFor(call.sandbox(sandboxes).id()));
        routes.get("/sandboxes/{id}/approvals/events", Access.AGENT, "Follow a sandbox's approvals")
                .streams(EVENTS, (call, events) -> {
                    String id = call.sandbox(sandboxes).id();
                    follow(call, events, () -> approvals.pendingFor(id), approval -> id.equals(approval.sandbox()));
                });
    }

    /** An approval that is added just as the stream starts may be sent twice. */
    private void follow(
            RouteCall call, EventStream events, Supplier<List<Approval>> pending, Predicate<Approval> wanted)
            throws IOException {
        BlockingQueue<Approval> unread = new LinkedBlockingQueue<>();
        AtomicBoolean overrun = new AtomicBoolean();
        try (Charge backlog = approvals.backlogOf(call.caller());
                Subscription _ = approvals.watch(approval -> {
                    if (!wanted.test(approval)) {
                        return;
                    }
                    if (backlog.addIfSpare(Approvals.heapOf(approval))) {
                        unread.add(approval);
                    } else {
                        overrun.set(true);
                    }
                })) {
            List<Approval> first = pending.get();
            events.begin();
            for (Approval approval : first) {
                events.send("approval", approval);
            }
            while (!events.awaitGone(Duration.ZERO)) {
                Approval next = unread.poll(1, TimeUnit.SECONDS);
                keys.requireLive(call.caller());
                if (overrun.get()) {
                    throw Errors.conflict("This reader fell behind. Follow again.");
                } else if (next != null) {
                    events.send("approval", next);
                    backlog.release(Approvals.heapOf(next));
                }
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }
}
