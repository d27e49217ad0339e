package dev.glovebox.runtime.fake;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;

/** Lets a test fail, delay and count operations, on whichever machine they happen next. Each hook is used once. */
public final class Hooks {
    private final Map<Operation, Queue<Runnable>> waiting = new ConcurrentHashMap<>();
    private final Multiset<Operation> counts = ConcurrentHashMultiset.create();
    private final List<Hold> holds = new CopyOnWriteArrayList<>();

    /** Runs the hook before the operation, on its thread. Hooks for one operation take one call each, in order. */
    public void beforeNext(Operation operation, Runnable hook) {
        queue(operation).add(hook);
    }

    public void failNext(Operation operation) {
        beforeNext(operation, () -> {
            throw new GloveboxException(ErrorCode.ENGINE_FAILED, "The test made " + operation + " fail.");
        });
    }

    /** Blocks the operation until the hold is closed. */
    public Hold holdNext(Operation operation) {
        var hold = new Hold();
        holds.add(hold);
        beforeNext(operation, hold::block);
        return hold;
    }

    /** How often the operation was begun. */
    public int count(Operation operation) {
        return counts.count(operation);
    }

    void reach(Operation operation) {
        counts.add(operation);
        Runnable hook = queue(operation).poll();
        if (hook != null) {
            hook.run();
        }
    }

    void clear() {
        waiting.clear();
        holds.forEach(Hold::close);
    }

    private Queue<Runnable> queue(Operation operation) {
        return waiting.computeIfAbsent(operation, _ -> new ConcurrentLinkedQueue<>());
    }

    /** An operation that waits, so that a test can act in the middle of the call that made it. */
    public static final class Hold implements AutoCloseable {
        private final CountDownLatch reached = new CountDownLatch(1);
        private final CountDownLatch released = new CountDownLatch(1);

        public void awaitReached() {
            assertThat(Uninterruptibles.awaitUninterruptibly(reached, Checks.PATIENCE))
                    .as("the held operation was reached")
                    .isTrue();
        }

        private void block() {
            reached.countDown();
            Uninterruptibles.awaitUninterruptibly(released);
        }

        @Override
        public void close() {
            released.countDown();
        }
    }
}
