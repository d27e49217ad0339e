package dev.glovebox.ledger;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Approval;
import dev.glovebox.api.Approval.State;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.storage.Database;
import dev.glovebox.ledger.storage.PrivateFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.time.Clock;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import tools.jackson.databind.json.JsonMapper;

/** The durable inbox of requests and tool calls that await approval. It audits decisions; callers audit requests. */
public final class Approvals {
    static final int MOST_PER_HOLDER = 32;
    private static final int MOST_PER_KEY = 256;
    private static final int MOST = 1024;
    private static final int MOST_REMEMBERED = 256;

    private final Database database;
    private final AuditTrail audit;
    private final HeldBodies bodies;
    private final Clock clock;
    private final Listeners<Approval> listeners = new Listeners<>();

    @GuardedBy("this")
    private final Map<String, ApprovalEntry> live = new LinkedHashMap<>();

    @GuardedBy("this")
    private final Map<String, CompletableFuture<Approval>> waiters = new HashMap<>();

    /** The approvals that ended last, so that an approver who comes too late is told the outcome. */
    @GuardedBy("this")
    private final LinkedHashMap<String, Approval> ended = new LinkedHashMap<>();

    /** Tells waiters and listeners in order, and outside the lock. */
    private final ExecutorService notifier = Executors.newSingleThreadExecutor(
            Thread.ofVirtual().name("approvals").factory());

    Approvals(Database database, AuditTrail audit, HeldBodies bodies, Clock clock) {
        this.database = database;
        this.audit = audit;
        this.bodies = bodies;
        this.clock = clock;
        List<ApprovalEntry> stored = database.read(handle -> handle.select("SELECT entry FROM approvals")
                .map((row, _) -> JsonMapper.shared().readValue(row.getString(1), ApprovalEntry.class))
                .list());
        stored.sort(Comparator.comparing(entry -> entry.approval().createdAt()));
        for (ApprovalEntry entry : stored) {
            live.put(entry.id(), entry);
        }
        List<ApprovalEntry> pending = where(entry -> entry.is(State.PENDING));
        pending.forEach(entry -> bodies.count(entry.holder(), entry.approval().bodySize()));
        bodies.keepOnly(pending.stream().map(ApprovalEntry::id).collect(Collectors.toSet()));
    }

    /** A standing approval that covers a request, whatever its body. */
    public synchronized Optional<Approval> standing(ApprovalRequest request) {
        return findStanding(request).map(ApprovalEntry::approval);
    }

    public HeldBody newBody(String holder) {
        return new HeldBody(bodies, holder);
    }

    /** Submits a request whose body is in memory. */
    public Ticket submit(ApprovalRequest request, byte[] content) {
        HeldBody body = newBody(request.holder());
        try {
            body.write(content);
            return submit(request, body);
        } finally {
            body.discard();
        }
    }

    /** Finds the approval of an identical request, or adds one. A full inbox is {@link ErrorCode#QUOTA_EXCEEDED}. */
    public Ticket submit(ApprovalRequest request, HeldBody body) {
        ApprovalEntry fresh = ApprovalEntry.pending(request, body, now());
        // A large body takes long to sync, so that is done before the lock is taken.
        body.keepAs(bodies.file(fresh.id()));
        boolean kept = false;
        try {
            Ticket ticket = enter(request, fresh);
            kept = ticket.approval().id().equals(fresh.id());
            return ticket;
        } finally {
            if (!kept) {
                PrivateFiles.delete(bodies.file(fresh.id()));
            }
        }
    }

    /** The pending approvals, oldest first. */
    public List<Approval> pending(Principal caller) {
        AuditTrail.requireReader(caller);
        return pendingWhere(_ -> true);
    }

    /** The pending approvals of one sandbox or MCP session. The caller checks who may see them. */
    public List<Approval> pendingFor(String holder) {
        return pendingWhere(entry -> entry.holder().equals(holder));
    }

    /** An approval that is pending or unused, or that ended recently. */
    public synchronized Approval get(Principal caller, String id) {
        AuditTrail.requireReader(caller);
        expire();
        ApprovalEntry entry = live.get(id);
        Approval approval = entry == null ? ended.get(id) : entry.approval();
        if (approval == null) {
            throw Errors.notFound("There is no approval '%s'. See those that wait with 'glovebox approvals'."
                    .formatted(SafeText.line(id)));
        }
        return approval;
    }

    /** The whole body of a pending request. */
    public synchronized InputStream body(Principal caller, String id) {
        ApprovalEntry entry = undecided(caller, id);
        try {
            return entry.approval().bodySize() == 0
                    ? InputStream.nullInputStream()
                    : Files.newInputStream(bodies.file(entry.id()));
        } catch (IOException e) {
            throw PrivateFiles.failure(bodies.file(entry.id()), e);
        }
    }

    /** An approval for the whole sandbox also covers its other pending requests of that method, host and path. */
    @CanIgnoreReturnValue
    public synchronized Approval approve(Principal caller, String id, Approval.Scope scope) {
        ApprovalEntry approved = undecided(caller, id).approved(caller.name(), scope, now());
        record(
                approved,
                approved.event("approval.approve").detail("for", scope.name().toLowerCase(Locale.ROOT)));
        if (scope == Approval.Scope.SANDBOX) {
            for (ApprovalEntry other :
                    where(entry -> entry.is(State.PENDING) && entry.reach().equals(approved.reach()))) {
                ApprovalEntry covered = other.approved(caller.name(), Approval.Scope.ONCE, now());
                record(covered, covered.event("approval.approve").detail("with", id));
            }
        }
        return approved.approval();
    }

    /** Denies a pending request, or revokes an approval that has not been used. */
    @CanIgnoreReturnValue
    public synchronized Approval deny(Principal caller, String id) {
        boolean approved = get(caller, id).state() == State.APPROVED;
        ApprovalEntry denied =
                (approved ? Objects.requireNonNull(live.get(id)) : undecided(caller, id)).denied(caller.name());
        record(denied, denied.event("approval.deny"));
        return denied.approval();
    }

    /** Ends all that a sandbox or MCP session has in the inbox. */
    public synchronized void forget(String holder) {
        where(entry -> entry.holder().equals(holder)).forEach(this::markExpired);
    }

    /** Calls the listener for each new or changed approval, in order, on one thread. The listener must not block. */
    @CanIgnoreReturnValue
    public Subscription listen(Consumer<Approval> listener) {
        return listeners.add(listener);
    }

    synchronized Optional<Approval> redeem(String id) {
        expire();
        ApprovalEntry entry = live.get(id);
        if (entry == null || !entry.is(State.APPROVED)) {
            return Optional.empty();
        }
        if (entry.isStanding()) {
            return Optional.of(entry.approval());
        }
        ApprovalEntry used = entry.ended(State.USED);
        store(used);
        return Optional.of(used.approval());
    }

    synchronized void expire() {
        Instant now = now();
        where(entry -> entry.isDue(now)).forEach(this::markExpired);
    }

    void close() {
        synchronized (this) {
            GloveboxException stopped = new GloveboxException(
                    ErrorCode.DAEMON_UNREACHABLE,
                    "Glovebox is stopping. The approval is kept: send the same request again.");
            List<CompletableFuture<Approval>> waiting = List.copyOf(waiters.values());
            waiters.clear();
            if (!notifier.isShutdown()) {
                notifier.execute(() -> waiting.forEach(waiter -> waiter.completeExceptionally(stopped)));
            }
        }
        notifier.close();
    }

    private synchronized Ticket enter(ApprovalRequest request, ApprovalEntry fresh) {
        expire();
        String digest = fresh.approval().digest();
        ApprovalEntry entry = findStanding(request)
                .or(() -> find(other -> other.approval().digest().equals(digest)))
                .orElse(fresh);
        if (!live.containsKey(entry.id())) {
            requireRoom(request);
            bodies.reserve(entry.holder(), entry.approval().bodySize());
            try {
                store(entry);
            } catch (RuntimeException e) {
                bodies.count(entry.holder(), -entry.approval().bodySize());
                throw e;
            }
        }
        return new Ticket(
                this,
                entry.approval(),
                entry.is(State.PENDING)
                        ? waiters.computeIfAbsent(entry.id(), _ -> new CompletableFuture<>())
                        : CompletableFuture.completedFuture(entry.approval()));
    }

    private void requireRoom(ApprovalRequest request) {
        if (pendingFor(request.holder()).size() >= MOST_PER_HOLDER
                || pendingWhere(entry -> entry.approval().key().equals(request.key()))
                                .size()
                        >= MOST_PER_KEY
                || pendingWhere(_ -> true).size() >= MOST) {
            throw Errors.overQuota(
                    "Too many requests wait for approval: the limit is %d for a sandbox, %d for a key and %d in all. Wait for those decisions."
                            .formatted(MOST_PER_HOLDER, MOST_PER_KEY, MOST));
        }
    }

    private Optional<ApprovalEntry> findStanding(ApprovalRequest request) {
        String reach = request.reach();
        return find(entry -> entry.isStanding() && entry.reach().equals(reach) && !entry.isDue(now()));
    }

    private synchronized ApprovalEntry undecided(Principal caller, String id) {
        Approval approval = get(caller, id);
        if (approval.state() != State.PENDING) {
            String by = approval.decidedBy();
            String outcome = by == null
                    ? "has expired"
                    : "was already %s by %s".formatted(approval.state() == State.DENIED ? "denied" : "approved", by);
            throw Errors.conflict("The approval %s %s.".formatted(id, outcome));
        }
        return Objects.requireNonNull(live.get(id));
    }

    private synchronized List<Approval> pendingWhere(Predicate<ApprovalEntry> wanted) {
        Instant now = now();
        return where(wanted.and(entry -> entry.is(State.PENDING) && !entry.isDue(now))).stream()
                .map(ApprovalEntry::approval)
                .toList();
    }

    private Optional<ApprovalEntry> find(Predicate<ApprovalEntry> wanted) {
        return where(wanted).stream().findAny();
    }

    private synchronized List<ApprovalEntry> where(Predicate<ApprovalEntry> wanted) {
        return live.values().stream().filter(wanted).toList();
    }

    private void markExpired(ApprovalEntry entry) {
        ApprovalEntry expired = entry.ended(State.EXPIRED);
        record(expired, expired.event("approval.expire"));
    }

    private void record(ApprovalEntry entry, AuditEvent event) {
        audit.append(event);
        store(entry);
    }

    private synchronized void store(ApprovalEntry entry) {
        String id = entry.id();
        Approval approval = entry.approval();
        database.write(handle -> entry.isLive()
                ? handle.execute(
                        "INSERT OR REPLACE INTO approvals VALUES (?, ?)",
                        id,
                        JsonMapper.shared().writeValueAsString(entry))
                : handle.execute("DELETE FROM approvals WHERE id = ?", id));
        ApprovalEntry before = entry.isLive() ? live.put(id, entry) : live.remove(id);
        if (!entry.isLive()) {
            ended.put(id, approval);
            if (ended.size() > MOST_REMEMBERED) {
                ended.pollFirstEntry();
            }
        }
        CompletableFuture<Approval> waiter = waiters.remove(id);
        notifier.execute(() -> {
            if (waiter != null) {
                waiter.complete(approval);
            }
            listeners.tell(approval);
        });
        if (before != null && before.is(State.PENDING)) {
            bodies.count(entry.holder(), -approval.bodySize());
            PrivateFiles.delete(bodies.file(id));
        }
    }

    private Instant now() {
        return Instant.ofEpochMilli(clock.millis());
    }
}
