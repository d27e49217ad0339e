package dev.glovebox.ledger;

import dev.glovebox.api.Approval;
import dev.glovebox.api.Ids;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * An approval, with what the inbox needs besides. It is stored as JSON.
 *
 * @param reach a digest of what a standing approval covers
 * @param patience in milliseconds: how long the approval stays usable once it is given
 */
record ApprovalEntry(Approval approval, String holder, String reach, long patience) {
    /** An MCP session's end may never be seen, so a standing approval for a session expires. */
    private static final Duration SESSION = Duration.ofDays(1);

    static ApprovalEntry pending(ApprovalRequest request, HeldBody body, Instant now) {
        Approval approval = new Approval(
                Ids.next(),
                request.kind(),
                Approval.State.PENDING,
                request.sandbox(),
                request.key(),
                request.method(),
                request.url(),
                request.headers(),
                request.summary(),
                request.rule(),
                body.preview(),
                body.size(),
                request.digest(body),
                Approval.Scope.ONCE,
                now,
                now.plus(request.expire()),
                null);
        return new ApprovalEntry(
                approval, request.holder(), request.reach(), request.expire().toMillis());
    }

    String id() {
        return approval.id();
    }

    boolean is(Approval.State state) {
        return approval.state() == state;
    }

    boolean isLive() {
        return is(Approval.State.PENDING) || is(Approval.State.APPROVED);
    }

    boolean isStanding() {
        return is(Approval.State.APPROVED) && approval.scope() == Approval.Scope.SANDBOX;
    }

    boolean isDue(Instant now) {
        return approval.expiresAt() != null && !now.isBefore(approval.expiresAt());
    }

    ApprovalEntry approved(String by, Approval.Scope scope, Instant now) {
        Instant standingEnd = approval.kind() == Approval.Kind.TOOL ? now.plus(SESSION) : null;
        return with(
                Approval.State.APPROVED,
                scope,
                scope == Approval.Scope.ONCE ? now.plusMillis(patience) : standingEnd,
                by);
    }

    ApprovalEntry denied(String by) {
        return with(Approval.State.DENIED, approval.scope(), approval.expiresAt(), by);
    }

    ApprovalEntry ended(Approval.State state) {
        return with(state, approval.scope(), approval.expiresAt(), approval.decidedBy());
    }

    AuditEvent event(String action) {
        return AuditEvent.of(action)
                .key(approval.key())
                .sandbox(approval.sandbox())
                .subject(approval.method() + " " + approval.url())
                .rule(approval.rule())
                .approver(approval.decidedBy())
                .detail("approval", id())
                .detail("digest", approval.digest());
    }

    private ApprovalEntry with(Approval.State state, Approval.Scope scope, @Nullable Instant end, @Nullable String by) {
        Approval next = new Approval(
                approval.id(),
                approval.kind(),
                state,
                approval.sandbox(),
                approval.key(),
                approval.method(),
                approval.url(),
                approval.headers(),
                approval.summary(),
                approval.rule(),
                approval.body(),
                approval.bodySize(),
                approval.digest(),
                scope,
                approval.createdAt(),
                end,
                by);
        return new ApprovalEntry(next, holder, reach, patience);
    }
}
