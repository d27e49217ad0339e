package dev.glovebox.channel;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Durations;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.ByteQueue;
import dev.glovebox.api.support.Errors;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.locks.Condition;
import org.jspecify.annotations.Nullable;

/** Bytes in both directions, each with a window, so that a stream that is not read holds up no other. */
final class ByteStream {
    private final Link link;
    private final int id;
    private final int window;
    private final Runnable forget;
    private final Condition changed;

    @GuardedBy("link.lock")
    private final ByteQueue inbox = new ByteQueue();

    @GuardedBy("link.lock")
    private int credit = WireFormat.WINDOW;
    /** Read, and not yet given back to the agent as credit. */
    @GuardedBy("link.lock")
    private int consumed;

    @GuardedBy("link.lock")
    private boolean announced;

    @GuardedBy("link.lock")
    private boolean ended;

    @GuardedBy("link.lock")
    private boolean closed;

    @GuardedBy("link.lock")
    private boolean agentEnded;

    @GuardedBy("link.lock")
    private boolean agentClosed;

    @GuardedBy("link.lock")
    private @Nullable GloveboxException failure;

    /** Written once, before the stream is used. */
    private volatile Account.Share share = Account.Share.FREE;

    /** This and the deadline are written only by the thread that makes the request. */
    private volatile @Nullable Duration timeout;

    private volatile long deadline;

    ByteStream(Link link, int id, int window, boolean announced, Runnable forget) {
        this.link = link;
        this.id = id;
        this.window = window;
        this.announced = announced;
        this.forget = forget;
        this.changed = link.lock.newCondition();
    }

    /** Lets an account pay for the window and one record, and end the stream. After a refusal the stream is closed. */
    @GuardedBy("link.lock")
    void chargeTo(Account account, int requestBytes) {
        try {
            share = account.open((long) window + WireFormat.MAX_PAYLOAD + requestBytes, this::fail);
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /** Charges for what the reader keeps of the answer, until the stream is closed. */
    void keep(long bytes) {
        link.lock.lock();
        try {
            share.add(bytes);
        } finally {
            link.lock.unlock();
        }
    }

    void takeTurn() {
        share.takeTurn();
    }

    private void fail(GloveboxException reason) {
        link.lock.lock();
        try {
            failure = reason;
            close();
        } finally {
            link.lock.unlock();
        }
    }

    /** Reads and writes fail once this long has passed from now. Null lets them wait for ever. */
    void allow(@Nullable Duration time) {
        deadline = time == null ? 0 : System.nanoTime() + time.toNanos();
        timeout = time;
    }

    /** Gives -1 at the end, and throws if the agent dropped the stream before its end. */
    int read(byte[] into, int offset, int most) {
        link.lock.lock();
        try {
            while (inbox.size() == 0 && !agentEnded) {
                requireUsable();
                if (agentClosed) {
                    throw Errors.guestFailed("The sandbox dropped the stream before its end. Try again.");
                }
                await(changed);
            }
            if (closed) {
                requireUsable();
            }
            int count = inbox.peek(0, into, offset, most);
            inbox.drop(count);
            consumed += count;
            if (consumed >= window / 4 && !agentEnded && !agentClosed) {
                link.send(
                        WireFormat.CREDIT,
                        id,
                        ByteBuffer.allocate(4).putInt(consumed).array());
                consumed = 0;
            }
            return count == 0 ? -1 : count;
        } finally {
            link.lock.unlock();
        }
    }

    int available() {
        link.lock.lock();
        try {
            return inbox.size();
        } finally {
            link.lock.unlock();
        }
    }

    /** False if the stream takes no more. What the agent sent before can still be read. */
    boolean write(byte[] bytes, int offset, int length) {
        link.lock.lock();
        try {
            for (int done = 0; done < length; ) {
                requireUsable();
                if (agentClosed || ended) {
                    return false;
                }
                if (credit == 0 || !link.makeRoom()) {
                    await(credit == 0 ? changed : link.room);
                    continue;
                }
                int count = Math.min(length - done, Math.min(credit, WireFormat.MAX_PAYLOAD));
                link.send(announced ? WireFormat.DATA : WireFormat.OPEN, id, bytes, offset + done, count);
                announced = true;
                credit -= count;
                done += count;
            }
            return true;
        } finally {
            link.lock.unlock();
        }
    }

    /** Ends the host's direction. */
    void end() {
        link.lock.lock();
        try {
            if (!ended && !closed && !agentClosed) {
                link.send(WireFormat.END, id);
            }
            ended = true;
            wake();
        } finally {
            link.lock.unlock();
        }
    }

    /** What was written is still delivered. */
    void close() {
        link.lock.lock();
        try {
            if (!closed) {
                closed = true;
                if (announced && !agentClosed) {
                    link.send(WireFormat.CLOSE, id);
                }
                inbox.drop(inbox.size());
                share.close();
                forget.run();
                wake();
            }
        } finally {
            link.lock.unlock();
        }
    }

    @GuardedBy("link.lock")
    void frame(int type, ByteBuffer payload) {
        switch (type) {
            case WireFormat.DATA -> {
                if (agentEnded || agentClosed || inbox.size() + consumed + payload.remaining() > window) {
                    throw new Violation("sent more than it was allowed to");
                }
                inbox.add(payload.array(), payload.arrayOffset() + payload.position(), payload.remaining());
            }
            case WireFormat.CREDIT -> {
                int more = payload.remaining() == Integer.BYTES ? payload.getInt() : -1;
                if (more < 0 || more > WireFormat.WINDOW - credit) {
                    throw new Violation("gave credit for bytes that it was not sent");
                }
                credit += more;
            }
            case WireFormat.END -> agentEnded = true;
            default -> {
                agentClosed = true;
                link.room.signalAll();
            }
        }
        changed.signalAll();
    }

    /** What has arrived can still be read, and is paid for until then. */
    @GuardedBy("link.lock")
    void linkClosed() {
        if (inbox.size() == 0) {
            share.close();
        }
        wake();
    }

    @GuardedBy("link.lock")
    private void wake() {
        changed.signalAll();
        link.room.signalAll();
    }

    @GuardedBy("link.lock")
    private void requireUsable() {
        link.requireOpen();
        if (closed) {
            throw failure == null
                    ? Errors.conflict("The stream was closed. Open a new one to go on.")
                    : Link.copy(failure);
        }
    }

    @SuppressWarnings("WaitNotInLoop") // Both callers loop.
    private void await(Condition condition) {
        Duration time = timeout;
        try {
            if (time == null) {
                condition.await();
            } else if (deadline - System.nanoTime() > 0) {
                condition.awaitNanos(deadline - System.nanoTime());
            } else {
                throw Errors.timedOut("The sandbox did not answer within %s. If it stays so, roll it back or remove it."
                        .formatted(Durations.format(time)));
            }
        } catch (InterruptedException e) {
            throw AgentErrors.interrupted(e);
        }
    }
}
