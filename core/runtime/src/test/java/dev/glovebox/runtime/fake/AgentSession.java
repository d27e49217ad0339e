package dev.glovebox.runtime.fake;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Duplex;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** One session's streams. Its frames arrive once and in order, over any number of links. */
final class AgentSession {
    final long id;

    private final Map<Integer, AgentStream> streams = new ConcurrentHashMap<>();
    private final AtomicInteger lastOutbound = new AtomicInteger();
    private final Consumer<AgentStream> agent;

    /** The frames that the host has not acknowledged, by where each begins. */
    @GuardedBy("this")
    private final NavigableMap<Long, byte[]> backlog = new TreeMap<>();

    @GuardedBy("this")
    private long sent;

    @GuardedBy("this")
    private long received;

    @GuardedBy("this")
    private Pipe toHost = new Pipe();

    /** The guest agent gets each stream that the host opens, on a thread that is interrupted when the stream is cut. */
    AgentSession(long id, Consumer<AgentStream> agent) {
        this.id = id;
        this.agent = agent;
    }

    /** Answers the host's greeting on a new link, and sends again what the host lacks. */
    synchronized void moveTo(Pipe link, byte[] nonce, long hostHas) {
        toHost = link;
        link.add(ByteBuffer.allocate(Wire.NONCE + 13)
                .put(nonce)
                .putInt(Wire.VERSION)
                .put((byte) 1)
                .putLong(received)
                .array());
        backlog.tailMap(hostHas).values().forEach(link::add);
    }

    void receive(int type, int streamId, byte[] payload) {
        synchronized (this) {
            received += Wire.FRAME_OVERHEAD + payload.length;
            if (type == Wire.ACK) {
                backlog.headMap(ByteBuffer.wrap(payload).getLong()).clear();
                return;
            }
            send(Wire.ACK, 0, ByteBuffer.allocate(Long.BYTES).putLong(received).array());
        }
        if (type == Wire.OPEN) {
            var opened = new AgentStream(this, streamId, Wire.WINDOW);
            streams.put(streamId, opened);
            opened.serveWith(agent);
        }
        AgentStream stream = type == Wire.CLOSE ? streams.remove(streamId) : streams.get(streamId);
        if (stream != null) {
            stream.receive(type, payload);
        }
    }

    synchronized void send(int type, int streamId, byte[] payload) {
        byte[] frame = ByteBuffer.allocate(Wire.FRAME_OVERHEAD + payload.length)
                .put((byte) type)
                .putInt(streamId)
                .putInt(payload.length)
                .put(payload)
                .put((byte) 0xa5)
                .array();
        backlog.put(sent, frame);
        sent += frame.length;
        toHost.add(frame);
    }

    Duplex dial(String host, int port) {
        int streamId = lastOutbound.addAndGet(2);
        var stream = new AgentStream(this, streamId, Wire.OUTBOUND_WINDOW);
        streams.put(streamId, stream);
        byte[] name = host.getBytes(UTF_8);
        send(
                Wire.OPEN,
                streamId,
                ByteBuffer.allocate(Short.BYTES + name.length)
                        .putShort((short) port)
                        .put(name)
                        .array());
        return stream;
    }

    void end() {
        streams.values().forEach(AgentStream::cut);
    }
}
