package dev.glovebox.ledger.storage;

import com.google.common.base.Throwables;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;

/**
 * Lets callers that arrive during one commit share the next, which one of them makes. No lock is held meanwhile, so a
 * caller whose item is written can leave and come back in time for the commit after it.
 */
public final class GroupCommit<T, R> {
    private record Pending<T, R>(T item, CompletableFuture<R> result) {}

    private final Function<List<T>, List<R>> commit;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition finished = lock.newCondition();

    @GuardedBy("lock")
    private List<Pending<T, R>> queue = new ArrayList<>();

    @GuardedBy("lock")
    private boolean committing;

    /** The function gives one result for each item, in their order. */
    public GroupCommit(Function<List<T>, List<R>> commit) {
        this.commit = commit;
    }

    /** Returns once the item is committed, or throws what its commit threw. */
    public R submit(T item) {
        var result = new CompletableFuture<R>();
        List<Pending<T, R>> batch = join(new Pending<>(item, result));
        if (!batch.isEmpty()) {
            lead(batch);
        }
        if (result.isCompletedExceptionally()) {
            Throwables.throwIfUnchecked(result.exceptionNow());
        }
        return result.join();
    }

    /** Runs work while no commit does. */
    public void between(Runnable work) {
        lock.lock();
        try {
            while (committing) {
                finished.awaitUninterruptibly();
            }
            work.run();
        } finally {
            lock.unlock();
        }
    }

    /** The batch that this caller must commit, which is empty if another has taken its item. */
    private List<Pending<T, R>> join(Pending<T, R> mine) {
        lock.lock();
        try {
            queue.add(mine);
            while (committing && !mine.result().isDone()) {
                finished.awaitUninterruptibly();
            }
            if (mine.result().isDone()) {
                return List.of();
            }
            committing = true;
            List<Pending<T, R>> batch = queue;
            queue = new ArrayList<>();
            return batch;
        } finally {
            lock.unlock();
        }
    }

    private void lead(List<Pending<T, R>> batch) {
        try {
            List<R> results = commit.apply(batch.stream().map(Pending::item).toList());
            for (int i = 0; i < batch.size(); i++) {
                batch.get(i).result().complete(results.get(i));
            }
        } catch (RuntimeException | Error e) {
            batch.forEach(pending -> pending.result().completeExceptionally(e));
        } finally {
            lock.lock();
            try {
                committing = false;
                finished.signalAll();
            } finally {
                lock.unlock();
            }
        }
    }
}
