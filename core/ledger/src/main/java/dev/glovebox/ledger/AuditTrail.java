package dev.glovebox.ledger;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.glovebox.api.AuditCheck;
import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditPage;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Decision;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Role;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.storage.Database;
import dev.glovebox.ledger.storage.GroupCommit;
import dev.glovebox.ledger.storage.Reserve;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The record of what was done. Append before the action: if that throws, the action must not happen. */
public final class AuditTrail {
    /** The most records that one read gives. */
    public static final int LARGEST_PAGE = 1000;

    /** What records are counted by. */
    public record Kind(String action, @Nullable String verdict) {}

    static final String MIGRATIONS = "dev/glovebox/ledger/audit";

    /** The actions that can free space, and so may draw on the reserve. A guest can cause none of them. */
    private static final Set<String> FREEING = Set.of("command.start", "file.remove", "image.remove");

    private final Path home;
    private final Database database;
    private final AuditChain chain;
    private final Clock clock;
    private final AuditBudget budget = new AuditBudget();
    private final GroupCommit<AuditRow, Long> commits = new GroupCommit<>(this::commit);
    private final Map<Kind, Long> written = new ConcurrentHashMap<>();
    private final AtomicLong failed = new AtomicLong();
    private final AtomicReference<CompletableFuture<Boolean>> grown = new AtomicReference<>(new CompletableFuture<>());

    AuditTrail(Path home, Path folder, Clock clock) {
        this.home = home;
        this.clock = clock;
        this.database = Database.open(folder.resolve("audit.db"), MIGRATIONS);
        try {
            this.chain = new AuditChain(database, folder, clock);
        } catch (RuntimeException e) {
            database.close();
            throw e;
        }
    }

    /** Returns the record's number once it is on disk. Callers that arrive together share one commit. */
    @CanIgnoreReturnValue
    public long append(AuditEvent event) {
        return append(event.row(clock.millis()));
    }

    /**
     * Appends what a guest or an agent causes, within the rate limit of its sandbox, or else of its key. Beyond that it
     * throws {@link ErrorCode#QUOTA_EXCEEDED}, and one record says that refusals have begun.
     */
    @CanIgnoreReturnValue
    public long appendLimited(AuditEvent event) {
        AuditRow row = event.row(clock.millis());
        String source = Objects.requireNonNullElse(row.sandbox(), "key " + row.key());
        AuditBudget.Answer answer = budget.charge(source, row.size(), row.time());
        if (answer == AuditBudget.Answer.GRANTED) {
            return append(row);
        }
        if (answer == AuditBudget.Answer.FIRST_REFUSAL) {
            append(AuditEvent.of("audit.limit")
                    .key(row.key())
                    .sandbox(row.sandbox())
                    .decision(Decision.DENY)
                    .subject("Actions are refused until their rate drops"));
        }
        throw Errors.overQuota(
                "This sandbox acts faster than the audit trail may record it. Wait ten seconds, and slow down.");
    }

    /** The oldest records that match, after a number. */
    public AuditPage after(Principal caller, AuditFilter filter, long seq, int limit) {
        requireReader(caller);
        AuditHead.Ends ends = chain.ends();
        List<AuditRecord> records =
                query(filter, Math.max(seq, ends.floor().seq()), ends.last().seq() + 1, false, limit);
        return new AuditPage(
                records,
                records.size() == size(limit)
                        ? records.getLast().seq()
                        : Math.max(seq, ends.last().seq()));
    }

    /** The newest records that match, before a number. They come oldest first. */
    public AuditPage before(Principal caller, AuditFilter filter, long seq, int limit) {
        requireReader(caller);
        AuditHead.Ends ends = chain.ends();
        long below = Math.clamp(seq, 1, ends.last().seq() + 1);
        return new AuditPage(
                query(filter, ends.floor().seq(), below, true, limit).reversed(), below - 1);
    }

    /** As {@link #after}, but it waits this long for a record if there is none yet. */
    public AuditPage follow(Principal caller, AuditFilter filter, long seq, int limit, Duration patience)
            throws InterruptedException {
        long deadline = System.nanoTime() + patience.toNanos();
        AuditPage page = new AuditPage(List.of(), seq);
        while (true) {
            CompletableFuture<Boolean> signal = Objects.requireNonNull(grown.get());
            page = after(caller, filter, page.next(), limit);
            try {
                if (!page.records().isEmpty()
                        || !signal.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)
                        || System.nanoTime() - deadline > 0) {
                    return page;
                }
            } catch (TimeoutException | ExecutionException _) {
                return page;
            }
        }
    }

    /** Checks every link that retention has kept. Appends go on meanwhile. */
    public AuditCheck verify(Principal caller) {
        requireReader(caller);
        return chain.verify();
    }

    /** Removes the records from before a time, records that it did, and returns how many. What is left still verifies. */
    @CanIgnoreReturnValue
    public long prune(Instant before) {
        return chain.prune(
                before.toEpochMilli(),
                last -> append(AuditEvent.of("audit.prune")
                        .subject("Records up to " + last)
                        .detail("before", before)));
    }

    /** How many records of each kind were written since the trail was opened. */
    public Map<Kind, Long> written() {
        return Map.copyOf(written);
    }

    /** How many records could not be written since then. */
    public long failed() {
        return failed.get();
    }

    void close() {
        commits.between(() -> {
            chain.close();
            database.close();
            Objects.requireNonNull(grown.get()).complete(false);
        });
    }

    private long append(AuditRow row) {
        try {
            return FREEING.contains(row.action()) ? submitUsingReserve(row) : commits.submit(row);
        } catch (RuntimeException e) {
            failed.incrementAndGet();
            throw new GloveboxException(
                    e instanceof GloveboxException known ? known.code() : ErrorCode.INTERNAL,
                    "The action is refused, since the audit trail cannot record it. " + e.getMessage(),
                    e);
        }
    }

    private long submitUsingReserve(AuditRow row) {
        for (boolean first = true; ; first = false) {
            try {
                long seq = commits.submit(row);
                Reserve.fill(home);
                return seq;
            } catch (GloveboxException e) {
                if (e.code() != ErrorCode.DISK_FULL || !(first || Reserve.lend(home))) {
                    throw e;
                }
                database.reuseLog();
            }
        }
    }

    private List<Long> commit(List<AuditRow> batch) {
        List<AuditRow> rows = chain.append(batch);
        rows.forEach(row -> written.merge(new Kind(row.action(), row.verdict()), 1L, Long::sum));
        Objects.requireNonNull(grown.getAndSet(new CompletableFuture<>())).complete(true);
        return rows.stream().map(AuditRow::seq).toList();
    }

    private List<AuditRecord> query(AuditFilter filter, long above, long below, boolean newestFirst, int limit) {
        return database.read(handle -> AuditQuery.run(handle, filter, above, below, newestFirst, size(limit))).stream()
                .map(AuditRow::toRecord)
                .toList();
    }

    private static int size(int limit) {
        return Math.clamp(limit, 1, LARGEST_PAGE);
    }

    static void requireReader(Principal caller) {
        if (caller.role() != Role.APPROVER && caller.role() != Role.OPERATOR) {
            throw Errors.forbidden(
                    "Only the operator or an approver may read the audit trail, or read and decide approvals.");
        }
    }
}
