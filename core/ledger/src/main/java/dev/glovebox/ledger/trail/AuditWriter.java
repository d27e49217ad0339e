package dev.glovebox.ledger.trail;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.ledger.storage.GroupCommit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits records. Callers that arrive together share one commit, and what nobody waits for rides in the next. If that
 * fails, it stays for the one after.
 */
public final class AuditWriter {
    private static final Logger LOG = LoggerFactory.getLogger(AuditWriter.class);
    private static final Executor SOON =
            CompletableFuture.delayedExecutor(50, TimeUnit.MILLISECONDS, Thread::startVirtualThread);

    /**
     * A record to write.
     *
     * @param ends the number of the start that it ends
     */
    public record Draft(
            AuditRow row, boolean awaitsEnd, @Nullable Long ends) {}

    private final AuditChain chain;
    private final Consumer<List<AuditRow>> onWritten;
    private final GroupCommit<Optional<Draft>, Long> commits = new GroupCommit<>(this::commit);

    @GuardedBy("this")
    private final List<Draft> later = new ArrayList<>();

    /** By the numbers of their starts. */
    @GuardedBy("this")
    private final Map<Long, Integer> pids = new HashMap<>();

    @GuardedBy("this")
    private boolean flushIsDue;

    @GuardedBy("this")
    private long commitCount;

    @GuardedBy("this")
    private boolean closed;

    public AuditWriter(AuditChain chain, Consumer<List<AuditRow>> onWritten) {
        this.chain = chain;
        this.onWritten = onWritten;
    }

    /** Returns the record's number once it is on disk. */
    public long write(Draft draft) {
        return commits.submit(Optional.of(draft));
    }

    public synchronized void writeLater(Draft draft) {
        later.add(draft);
        if (draft.ends() != null) {
            pids.remove(draft.ends());
        }
        flushSoon();
    }

    public synchronized void writePidLater(long start, int pid) {
        pids.put(start, pid);
        flushSoon();
    }

    @GuardedBy("this")
    private void flushSoon() {
        if (!flushIsDue) {
            flushIsDue = true;
            long seen = commitCount;
            SOON.execute(() -> flushUnlessBusy(seen));
        }
    }

    /** While others commit, a commit of its own would only make them wait. */
    private void flushUnlessBusy(long seen) {
        synchronized (this) {
            flushIsDue = false;
            if (commitCount != seen) {
                flushSoon();
                return;
            }
        }
        flush();
    }

    /** Tries to write all that waits. */
    public void flush() {
        synchronized (this) {
            if (closed || (later.isEmpty() && pids.isEmpty())) {
                return;
            }
        }
        try {
            var _ = commits.submit(Optional.empty());
        } catch (RuntimeException e) {
            LOG.debug("Audit records wait for the next commit", e);
        }
    }

    /** Runs work while no commit does. */
    public void between(Runnable work) {
        commits.between(work);
    }

    /** Writes what waits, and then runs the last work. */
    public void close(Runnable last) {
        flush();
        synchronized (this) {
            closed = true;
        }
        between(last);
    }

    private List<Long> commit(List<Optional<Draft>> batch) {
        List<Draft> drafts;
        Map<Long, Integer> newPids;
        synchronized (this) {
            drafts = new ArrayList<>(later);
            newPids = Map.copyOf(pids);
        }
        int riders = drafts.size();
        batch.forEach(draft -> draft.ifPresent(drafts::add));
        List<AuditRow> rows = chain.append(sql -> named(sql, drafts), (sql, linked) -> {
            newPids.forEach((start, pid) -> Unended.setPid(sql, start, pid));
            for (int i = 0; i < linked.size(); i++) {
                Long start = drafts.get(i).ends();
                if (start != null) {
                    Unended.delete(sql, start);
                } else if (drafts.get(i).awaitsEnd()) {
                    Unended.of(linked.get(i).seq(), linked.get(i)).insert(sql);
                }
            }
        });
        onWritten.accept(rows);
        synchronized (this) {
            commitCount++;
            later.subList(0, riders).clear();
            pids.keySet().removeAll(newPids.keySet());
        }
        var own = rows.listIterator(riders);
        return batch.stream()
                .map(draft -> draft.isPresent() ? own.next().seq() : 0L)
                .toList();
    }

    private static List<AuditRow> named(Handle sql, List<Draft> drafts) {
        Map<String, Optional<String>> names = new HashMap<>();
        return drafts.stream()
                .map(draft -> draft.row().named(id -> names.computeIfAbsent(id, _ -> AuditSandboxes.nameOf(sql, id))))
                .toList();
    }
}
