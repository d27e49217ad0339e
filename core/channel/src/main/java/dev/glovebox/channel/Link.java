package dev.glovebox.channel;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.Durations;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.ByteQueue;
import dev.glovebox.api.support.Errors;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** One session's frames, each delivered once and in order over any number of transports. */
final class Link {
    /** With this much unacknowledged, data waits. */
    private static final int BACKLOG = 1 << 20;
    /** Other frames never wait, so an agent that causes them and acknowledges none is stopped here. */
    private static final int MOST_BACKLOG = 4 << 20;

    /** The backlog that every link may have. It is above what an agent leaves unacknowledged, so data always moves. */
    static final int LEAST_BACKLOG = WireFormat.ACK_EVERY + WireFormat.MAX_FRAME;

    private static final byte[] TRAILER = {WireFormat.TRAILER};

    /** Is called with the lock held. */
    interface Receiver {
        /** The payload is valid during the call alone. */
        void frame(int type, int stream, ByteBuffer payload);

        void closed();
    }

    /** Guards the link and all of its streams. */
    final ReentrantLock lock = new ReentrantLock();
    /** Signalled when the backlog shrinks, and when a writer may have lost its reason to wait. */
    final Condition room = lock.newCondition();

    private final Condition work = lock.newCondition();
    private final long session = Handshake.newSession();

    @GuardedBy("lock")
    private final ByteQueue backlog = new ByteQueue();

    private final Receiver receiver;

    @GuardedBy("lock")
    private Account.Share share = Account.Share.FREE;

    /** How far the share covers the backlog. */
    @GuardedBy("lock")
    private int paid = LEAST_BACKLOG;

    @GuardedBy("lock")
    private long acknowledged;

    @GuardedBy("lock")
    private long sent;

    @GuardedBy("lock")
    private long received;

    @GuardedBy("lock")
    private long reported;

    @GuardedBy("lock")
    private boolean begun;

    @GuardedBy("lock")
    private @Nullable Transport transport;

    /** Whether the agent has answered the handshake on the current transport. */
    @GuardedBy("lock")
    private boolean ready;

    @GuardedBy("lock")
    private @Nullable GloveboxException closed;

    /** Replaced under the lock. */
    private volatile CompletableFuture<Guest.Failure> failed = new CompletableFuture<>();

    Link(Receiver receiver) {
        this.receiver = receiver;
    }

    /** Starts the session on this transport, or moves it there. */
    void connect(Duplex duplex, Duration timeout) {
        Transport next;
        Transport old;
        lock.lock();
        try {
            if (closed != null) {
                duplex.close();
                requireOpen();
            }
            old = transport;
            next = new Transport(duplex, new Handshake(session, begun, received), new CompletableFuture<>());
            transport = next;
            ready = false;
            if (failed.isDone()) {
                failed = new CompletableFuture<>();
            }
            work.signalAll();
        } finally {
            lock.unlock();
        }
        if (old != null) {
            old.end(cut());
        }
        // A transport may be a FIFO, on which a virtual thread would hold its carrier.
        Thread.Builder threads = Thread.ofPlatform().daemon().stackSize(256 << 10);
        threads.name("guest-read").start(() -> run(next, this::read));
        threads.name("guest-write").start(() -> run(next, this::write));
        try {
            next.greeted.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof GloveboxException cause ? copy(cause) : cut();
        } catch (TimeoutException e) {
            var silent = new Violation("did not answer within " + Durations.format(timeout));
            fail(next, Guest.Failure.Kind.CUT, silent);
            throw silent;
        } catch (InterruptedException e) {
            fail(next, Guest.Failure.Kind.CUT, cut());
            throw AgentErrors.interrupted(e);
        }
    }

    void chargeTo(Account.Share payer) {
        lock.lock();
        try {
            share = payer;
            paid = LEAST_BACKLOG;
            if (closed != null) {
                payer.close();
            }
        } finally {
            lock.unlock();
        }
    }

    CompletableFuture<Guest.Failure> failed() {
        return failed;
    }

    void close(GloveboxException reason) {
        Transport last;
        lock.lock();
        try {
            if (closed != null) {
                return;
            }
            closed = reason;
            last = transport;
            transport = null;
            backlog.drop(backlog.size());
            share.close();
            receiver.closed();
            work.signalAll();
            room.signalAll();
        } finally {
            lock.unlock();
        }
        if (last != null) {
            last.end(reason);
        }
    }

    @GuardedBy("lock")
    void requireOpen() {
        if (closed != null) {
            throw copy(closed);
        }
    }

    /** Whether another frame of data may be sent now. */
    @GuardedBy("lock")
    boolean makeRoom() {
        return backlog.size() < BACKLOG && payFor(backlog.size());
    }

    @GuardedBy("lock")
    private boolean payFor(int bytes) {
        try {
            if (bytes > paid) {
                share.add(bytes - paid);
                paid = bytes;
            }
            return true;
        } catch (GloveboxException _) {
            return false;
        }
    }

    @GuardedBy("lock")
    void send(int type, int stream, byte[] payload, int offset, int length) {
        if (closed == null) {
            byte[] header = ByteBuffer.allocate(WireFormat.HEADER)
                    .put((byte) type)
                    .putInt(stream)
                    .putInt(length)
                    .array();
            backlog.add(header, 0, header.length);
            backlog.add(payload, offset, length);
            backlog.add(TRAILER, 0, 1);
            work.signalAll();
        }
    }

    @GuardedBy("lock")
    void send(int type, int stream, byte... payload) {
        send(type, stream, payload, 0, payload.length);
    }

    @SuppressWarnings("GuardedBy") // whileCurrent holds the lock.
    private void read(Transport from) throws IOException {
        var in = new DataInputStream(new BufferedInputStream(from.duplex.input(), 16 << 10));
        long agentHas = from.handshake.awaitAnswer(in);
        boolean current = whileCurrent(from, () -> {
            acknowledge(agentHas);
            sent = agentHas;
            begun = true;
            ready = true;
            work.signalAll();
        });
        if (current) {
            from.greeted.complete(true);
        }
        byte[] payload = new byte[WireFormat.MAX_PAYLOAD + 1];
        while (current) {
            int type = in.readUnsignedByte();
            int stream = in.readInt();
            int length = in.readInt();
            if (length < 0 || length > WireFormat.MAX_PAYLOAD) {
                throw new Violation("sent a frame that is too large");
            }
            in.readFully(payload, 0, length + 1);
            if (payload[length] != WireFormat.TRAILER) {
                throw new Violation("sent a damaged frame");
            }
            current = whileCurrent(from, () -> deliver(type, stream, ByteBuffer.wrap(payload, 0, length)));
        }
    }

    @GuardedBy("lock")
    private void deliver(int type, int stream, ByteBuffer payload) {
        received += WireFormat.HEADER + payload.remaining() + 1;
        if (type == WireFormat.ACK && payload.remaining() == Long.BYTES) {
            // An ACK that is replayed after a reconnect is older than the count in the greeting.
            acknowledge(Math.max(acknowledged, payload.getLong()));
        } else {
            receiver.frame(type, stream, payload);
        }
        if (received - reported >= WireFormat.ACK_EVERY) {
            reported = received;
            send(
                    WireFormat.ACK,
                    0,
                    ByteBuffer.allocate(Long.BYTES).putLong(received).array());
        }
        if (backlog.size() > MOST_BACKLOG || !payFor(backlog.size() - 2 * WireFormat.MAX_FRAME)) {
            throw new Violation("keeps sending and does not read");
        }
    }

    @GuardedBy("lock")
    private void acknowledge(long count) {
        if (count < acknowledged || count > sent) {
            throw new Violation("acknowledged bytes that it was not sent");
        }
        backlog.drop((int) (count - acknowledged));
        acknowledged = count;
        int needed = Math.clamp(backlog.size(), LEAST_BACKLOG, paid);
        share.release(paid - needed);
        paid = needed;
        room.signalAll();
    }

    private void write(Transport to) throws IOException {
        OutputStream out = to.duplex.output();
        to.handshake.send(out);
        byte[] batch = new byte[WireFormat.MAX_FRAME];
        while (true) {
            int count;
            lock.lock();
            try {
                while (to.equals(transport) && !(ready && sent < acknowledged + backlog.size())) {
                    work.awaitUninterruptibly();
                }
                if (!to.equals(transport)) {
                    return;
                }
                count = backlog.peek((int) (sent - acknowledged), batch, 0, batch.length);
                sent += count;
            } finally {
                lock.unlock();
            }
            out.write(batch, 0, count);
            out.flush();
        }
    }

    private void run(Transport on, Direction direction) {
        try {
            direction.run(on);
        } catch (GloveboxException e) {
            fail(on, Guest.Failure.Kind.VIOLATION, e);
        } catch (IOException | RuntimeException e) {
            fail(on, Guest.Failure.Kind.CUT, cut());
        }
    }

    @SuppressWarnings("GuardedBy") // whileCurrent holds the lock.
    private void fail(Transport on, Guest.Failure.Kind kind, GloveboxException error) {
        CompletableFuture<Guest.Failure> future = failed;
        boolean current = whileCurrent(on, () -> {
            transport = null;
            work.signalAll();
        });
        if (current) {
            if (kind == Guest.Failure.Kind.VIOLATION) {
                close(error);
            }
            on.duplex.close();
            future.complete(new Guest.Failure(kind, error.getMessage()));
            on.greeted.completeExceptionally(error);
        }
    }

    private boolean whileCurrent(Transport on, Runnable action) {
        lock.lock();
        try {
            boolean current = on.equals(transport);
            if (current) {
                action.run();
            }
            return current;
        } finally {
            lock.unlock();
        }
    }

    private static GloveboxException cut() {
        return Errors.guestFailed("The link to the sandbox's agent was cut. Inspect the sandbox for the cause.");
    }

    /** Each waiter gets an exception of its own, with its own stack. */
    static GloveboxException copy(GloveboxException error) {
        return new GloveboxException(error.code(), error.getMessage(), error);
    }

    private interface Direction {
        void run(Transport on) throws IOException;
    }

    private record Transport(Duplex duplex, Handshake handshake, CompletableFuture<Boolean> greeted) {

        void end(GloveboxException reason) {
            duplex.close();
            greeted.completeExceptionally(reason);
        }
    }
}
