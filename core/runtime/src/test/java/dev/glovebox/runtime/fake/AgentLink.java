package dev.glovebox.runtime.fake;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.Duplex;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/**
 * One session's frames. As a {@link Duplex} it is the host's end of the link. A session cannot be resumed after a cut.
 */
final class AgentLink implements Duplex {
    private final Pipe toHost = new Pipe();
    private final Pipe fromHost = new Pipe();
    private final Map<Integer, AgentStream> streams = new ConcurrentHashMap<>();
    private final AtomicInteger lastOutbound = new AtomicInteger();
    private final Consumer<AgentStream> agent;

    /** The guest agent gets each stream that the host opens, on a thread that is interrupted when the stream is cut. */
    AgentLink(Consumer<AgentStream> agent) {
        this.agent = agent;
    }

    /** Reads frames until the link is closed. */
    void listen() {
        try (var in = new DataInputStream(fromHost)) {
            in.skipNBytes(Wire.MAX_PAYLOAD + Wire.FRAME_OVERHEAD);
            long received = 0;
            while (true) {
                int type = in.readUnsignedByte();
                int id = in.readInt();
                byte[] payload = in.readNBytes(in.readInt());
                in.skipNBytes(1);
                if (type == Wire.HELLO) {
                    greet(ByteBuffer.wrap(payload));
                    continue;
                }
                received += Wire.FRAME_OVERHEAD + payload.length;
                if (type != Wire.ACK) {
                    send(
                            Wire.ACK,
                            0,
                            ByteBuffer.allocate(Long.BYTES).putLong(received).array());
                    deliver(type, id, payload);
                }
            }
        } catch (IOException e) {
            streams.values().forEach(AgentStream::cut);
        }
    }

    private void greet(ByteBuffer hello) {
        boolean resume = hello.get(Wire.NONCE + Integer.BYTES + Long.BYTES) != 0;
        toHost.add(ByteBuffer.allocate(Wire.NONCE + 13)
                .put(hello.slice(0, Wire.NONCE))
                .putInt(Wire.VERSION)
                .put((byte) (resume ? 0 : 1))
                .array());
    }

    private void deliver(int type, int id, byte[] payload) {
        if (type == Wire.OPEN) {
            var opened = new AgentStream(this, id, Wire.WINDOW);
            streams.put(id, opened);
            opened.serveWith(agent);
        }
        AgentStream stream = type == Wire.CLOSE ? streams.remove(id) : streams.get(id);
        if (stream != null) {
            stream.receive(type, payload);
        }
    }

    Duplex dial(String host, int port) {
        int id = lastOutbound.addAndGet(2);
        var stream = new AgentStream(this, id, Wire.OUTBOUND_WINDOW);
        streams.put(id, stream);
        byte[] name = host.getBytes(UTF_8);
        send(
                Wire.OPEN,
                id,
                ByteBuffer.allocate(Short.BYTES + name.length)
                        .putShort((short) port)
                        .put(name)
                        .array());
        return stream;
    }

    void send(int type, int id, byte[] payload) {
        toHost.add(ByteBuffer.allocate(Wire.FRAME_OVERHEAD + payload.length)
                .put((byte) type)
                .putInt(id)
                .putInt(payload.length)
                .put(payload)
                .put((byte) 0xa5)
                .array());
    }

    @Override
    public InputStream input() {
        return toHost;
    }

    @Override
    public OutputStream output() {
        return new OutputStream() {
            @Override
            public void write(int octet) {
                fromHost.add(new byte[] {(byte) octet});
            }

            @Override
            public void write(byte[] bytes, int offset, int length) {
                fromHost.add(Arrays.copyOfRange(bytes, offset, offset + length));
            }
        };
    }

    @Override
    public void close() {
        toHost.cut();
        fromHost.cut();
    }
}
