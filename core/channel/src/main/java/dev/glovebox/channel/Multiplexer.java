package dev.glovebox.channel;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.support.Errors;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The streams of one link. The host's have odd numbers and the guest's even ones; none is used twice. */
final class Multiplexer implements Link.Receiver {
    static final int MOST_REQUESTS = 512;
    /** The agent holds 256 at a time. The rest is for those that it has closed and the host has not. */
    static final int MOST_OUTBOUND = 320;

    private static final int SPARE_REQUESTS = 64;
    private static final int LONGEST_NAME = 255;
    private static final Logger LOG = LoggerFactory.getLogger(Multiplexer.class);

    final Link link = new Link(this);

    @GuardedBy("link.lock")
    private final Map<Integer, ByteStream> streams = new HashMap<>();

    private final Semaphore requests = new Semaphore(MOST_REQUESTS);
    private final Semaphore spare = new Semaphore(SPARE_REQUESTS);
    private final Semaphore connections = new Semaphore(MOST_OUTBOUND);
    private final Semaphore callbacks = new Semaphore(MOST_OUTBOUND);
    private final Outbound outbound;

    @GuardedBy("link.lock")
    private int nextId = 1;

    Multiplexer(Outbound outbound) {
        this.outbound = outbound;
    }

    /**
     * The agent hears of the stream with its first bytes.
     *
     * @param urgent whether it may use the streams that are set aside, so that a busy sandbox can still be controlled
     */
    @SuppressWarnings("GuardedBy") // The stream has the same link.
    ByteStream open(boolean urgent, Account account, int requestBytes) {
        link.lock.lock();
        try {
            link.requireOpen();
            Semaphore places = urgent && requests.availablePermits() == 0 ? spare : requests;
            if (!places.tryAcquire()) {
                throw Errors.overQuota(
                        "The sandbox has %d commands, transfers and connections open. Close some, and try again."
                                .formatted(MOST_REQUESTS));
            }
            nextId += 2;
            ByteStream stream = add(nextId, WireFormat.WINDOW, false, places);
            stream.chargeTo(account, requestBytes);
            return stream;
        } finally {
            link.lock.unlock();
        }
    }

    @Override
    @SuppressWarnings("GuardedBy") // The link calls with its lock held.
    public void frame(int type, int id, ByteBuffer payload) {
        if (type == WireFormat.OPEN) {
            accept(id, payload);
            return;
        }
        if (type < WireFormat.DATA || type > WireFormat.CLOSE) {
            throw new Violation("sent a frame of an unknown kind");
        }
        ByteStream stream = streams.get(id);
        // Frames that crossed our CLOSE find no stream.
        if (stream != null) {
            stream.frame(type, payload);
        }
    }

    @Override
    @SuppressWarnings("GuardedBy") // The link calls with its lock held.
    public void closed() {
        streams.values().forEach(ByteStream::linkClosed);
    }

    @GuardedBy("link.lock")
    @SuppressWarnings("GuardedBy") // A stream runs the callback with the lock held.
    private ByteStream add(int id, int window, boolean announced, Semaphore slots) {
        var stream = new ByteStream(link, id, window, announced, () -> {
            streams.remove(id);
            slots.release();
        });
        streams.put(id, stream);
        return stream;
    }

    @GuardedBy("link.lock")
    private void accept(int id, ByteBuffer payload) {
        int nameLength = payload.remaining() - Short.BYTES;
        if (id % 2 != 0 || streams.containsKey(id) || nameLength < 1 || nameLength > LONGEST_NAME) {
            throw new Violation("opened a connection in a way that is not allowed");
        }
        int port = Short.toUnsignedInt(payload.getShort());
        String host = StandardCharsets.ISO_8859_1.decode(payload).toString();
        // This thread alone takes permits.
        if (callbacks.availablePermits() == 0 || !connections.tryAcquire()) {
            link.send(WireFormat.CLOSE, id);
            return;
        }
        callbacks.acquireUninterruptibly();
        var connection = new GuestSocket(add(id, WireFormat.OUTBOUND_WINDOW, true, connections));
        Thread.ofVirtual().name("guest-outbound").start(() -> {
            try {
                outbound.accept(host, port, connection);
            } catch (RuntimeException e) {
                LOG.warn("A guest's connection could not be handled", e);
                connection.close();
            } finally {
                callbacks.release();
            }
        });
    }
}
