package dev.glovebox.runtime;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SandboxState;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A sandbox in the daemon's memory. Changes of state happen one at a time, under its lock; calls to its guest do not hold it. */
final class Box {
    private final ReentrantLock lock = new ReentrantLock(true);

    /** Calls to the guest that have not finished, attached commands and open connections included. */
    final AtomicInteger calls = new AtomicInteger();

    /** The places for cells of code that run or wait. Its monitor is held while the interpreter starts. */
    final Semaphore codeCalls = new Semaphore(GuestInterpreter.MOST_CELLS);

    /** Set while the housekeeper works on it. */
    final AtomicBoolean tended = new AtomicBoolean();

    // These are written under the lock, and read without it.
    volatile SandboxRecord record;
    volatile @Nullable Live live;
    volatile Instant usedAt;
    volatile Instant snapshottedAt;
    volatile boolean ranCommand;

    // These are the housekeeper's alone.
    volatile Instant sampledAt;
    volatile Instant busyAt;
    volatile Instant retryAt = Instant.MIN;
    volatile Duration cpuTime = Duration.ZERO;

    Box(SandboxRecord record, Instant now) {
        this.record = record;
        this.ranCommand = record.state() != SandboxState.STARTING;
        this.usedAt = now;
        this.snapshottedAt = now;
        this.sampledAt = now;
        this.busyAt = now;
    }

    String id() {
        return record.id();
    }

    /** Runs under the lock, unless the sandbox has been removed by then. */
    <T> T locked(Supplier<T> work) {
        lock.lock();
        try {
            if (record.state() == SandboxState.REMOVING) {
                throw notRunning();
            }
            return work.get();
        } finally {
            lock.unlock();
        }
    }

    void change(Runnable work) {
        locked(() -> {
            work.run();
            return true;
        });
    }

    /** The running sandbox, awake. The caller holds the lock. */
    Live running() {
        Live now = live;
        if (now == null) {
            throw notRunning();
        }
        now.wake();
        return now;
    }

    GloveboxException notRunning() {
        return notRunning(id(), record.status());
    }

    static GloveboxException notRunning(String id, Status status) {
        return switch (status.state()) {
            case PAUSED ->
                new GloveboxException(
                        ErrorCode.SANDBOX_PAUSED,
                        "Sandbox %s is paused (%s). Resume it with: glovebox resume %s"
                                .formatted(id, status.reason(), id));
            case LOST ->
                new GloveboxException(
                        ErrorCode.SANDBOX_LOST,
                        "Sandbox %s is lost: %s. %s"
                                .formatted(
                                        id,
                                        String.valueOf(status.reason()).replaceFirst("\\.$", ""),
                                        status.saved() == null
                                                ? "It has no snapshot. Remove it with: glovebox rm " + id
                                                : "Bring it back at its last snapshot with: glovebox resume " + id));
            case REMOVING ->
                new GloveboxException(
                        ErrorCode.SANDBOX_NOT_FOUND,
                        "Sandbox %s was removed. See those that remain with: glovebox ls".formatted(id));
            case STARTING, RUNNING ->
                new GloveboxException(ErrorCode.CONFLICT, "Sandbox %s is still starting. Try again.".formatted(id));
        };
    }
}
