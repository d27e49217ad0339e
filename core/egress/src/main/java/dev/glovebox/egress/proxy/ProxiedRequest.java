package dev.glovebox.egress.proxy;

import dev.glovebox.api.Approval;
import dev.glovebox.api.Decision;
import dev.glovebox.api.Duplex;
import dev.glovebox.egress.ProxyLimits;
import dev.glovebox.egress.http.Deadline;
import dev.glovebox.egress.http.HttpReader;
import dev.glovebox.egress.http.HttpWriter;
import dev.glovebox.egress.http.Refusal;
import dev.glovebox.ledger.ApprovalRequest;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.policy.EgressRoute;
import dev.glovebox.policy.decision.Judge;
import dev.glovebox.policy.decision.Verdict;
import dev.glovebox.policy.request.Request;
import io.netty.handler.codec.http.HttpUtil;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.net.ProtocolException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One request: judged, held for approval if need be, written to the audit trail, and only then sent. */
final class ProxiedRequest {
    private final ProxyConnection connection;

    private final EgressAudit audit;
    private final GuestRequest inbound;
    private final HttpReader reader;
    private final Duplex guest;
    private EgressAudit.Subject subject;
    private @Nullable String rule;
    private byte[] judgedBody = new byte[0];
    private boolean continued;

    ProxiedRequest(ProxyConnection connection, GuestRequest inbound, HttpReader reader, Duplex guest) {
        this.connection = connection;
        this.inbound = inbound;
        this.reader = reader;
        this.guest = guest;

        audit = connection.gate.audit;
        subject = EgressAudit.request(inbound.method(), inbound.rawUrl());
    }

    /** True if the connection can carry another request. */
    boolean run() throws IOException {
        Relay relay = new Relay(connection, inbound, reader, guest);
        try {
            return decide(relay);
        } catch (Refusal refusal) {
            audit.refuse(subject, rule, refusal);
            HttpWriter.send(
                    guest.output(),
                    UpstreamReply.refusal(refusal, inbound.method().equals("HEAD")));
            return false;
        } finally {
            relay.finish();
        }
    }

    private boolean decide(Relay relay) throws IOException {
        ActivePolicy policy = connection.gate.policy();
        Judge judge = policy.judge();
        Request request = inbound.toRequest(policy.registries());
        subject = EgressAudit.request(request.method(), request.url());
        Verdict verdict = judge.decide(request);
        while (verdict instanceof Verdict.NeedsBody(int limit) && limit > judgedBody.length && !isWhole(request)) {
            judgedBody = read(limit);
            request = request.withBody(judgedBody, reader.isComplete());
            verdict = judge.decide(request);
        }
        switch (verdict) {
            case Verdict.Allow allow -> {
                rule = allow.rule();
                UpstreamRequest outgoing = prepare(policy, request, allow.route(), false);
                recordAllowed(outgoing, judge, null);
                return relay.send(outgoing, this::body, inbound.length(), true);
            }
            case Verdict.Ask ask -> {
                rule = ask.rule();
                UpstreamRequest outgoing = prepare(policy, request, ask.route(), true);
                ApprovalRequest question = HeldRequest.question(audit, request, outgoing.headers, ask, judge);
                Optional<Approval> standing =
                        connection.gate.egress.ledger.approvals().standing(question);
                if (standing.isPresent()) {
                    recordAllowed(outgoing, judge, standing.get());
                    return relay.send(outgoing, this::body, inbound.length(), true);
                }
                try (HeldRequest held = new HeldRequest(connection, reader, subject)) {
                    recordAllowed(outgoing, judge, held.await(question, body(), judge));
                    // Dial afresh: if the server closed a reused connection, a single-use approval would be lost.
                    return relay.send(outgoing, held.body::open, held.body.size(), false);
                }
            }
            case Verdict.Deny deny -> {
                rule = deny.rule();
                throw new Refusal(403, deny.reason());
            }
            case Verdict.NeedsBody _ -> throw new Refusal(413, "The body is too large to be judged.");
        }
    }

    private void recordAllowed(UpstreamRequest outgoing, Judge judge, @Nullable Approval approval) {
        AuditEvent event = audit.event(subject, Decision.ALLOW, rule, judge).detail("secret", outgoing.secretName());
        audit.require(
                approval == null ? event : event.approver(approval.decidedBy()).detail("approval", approval.id()));
    }

    private static boolean isWhole(Request request) {
        return request.body() != null && request.body().complete();
    }

    private UpstreamRequest prepare(ActivePolicy policy, Request request, EgressRoute route, boolean asked)
            throws IOException {
        connection.keepOpenWhile(policy.judge(), now -> switch (now.decide(request)) {
            case Verdict.Allow allow -> allow.route().equals(route);
            case Verdict.Ask ask -> asked && ask.route().equals(route);
            case Verdict.Deny _, Verdict.NeedsBody _ -> false;
        });
        return new UpstreamRequest(inbound, request, route, policy.registries());
    }

    private byte[] read(int limit) throws IOException {
        try (Deadline _ = Deadline.after(ProxyLimits.IDLE, connection::close)) {
            return body().readNBytes(limit);
        } catch (ProtocolException e) {
            throw new Refusal(400, "The body's chunks are malformed.");
        }
    }

    /** The whole body. A client that waits for "100 Continue" is sent that first. */
    private InputStream body() throws IOException {
        if (!continued && HttpUtil.is100ContinueExpected(inbound.head())) {
            HttpWriter.send(guest.output(), HttpWriter.ascii("HTTP/1.1 100 Continue\r\n\r\n"));
        }
        continued = true;
        return new SequenceInputStream(new ByteArrayInputStream(judgedBody), reader.body());
    }
}
