package dev.glovebox.runtime.fake;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Duplex;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The guest's end of one stream. It sends within the host's window, and takes whatever the host sends at once. */
final class AgentStream implements Duplex {
    private final AgentSession session;
    private final int id;
    private final Pipe input = new Pipe();

    @GuardedBy("this")
    private @Nullable Thread server;

    @GuardedBy("this")
    private int credit;

    @GuardedBy("this")
    private boolean cut;

    AgentStream(AgentSession session, int id, int window) {
        this.session = session;
        this.id = id;
        this.credit = window;
    }

    synchronized void serveWith(Consumer<AgentStream> agent) {
        server = Thread.startVirtualThread(() -> agent.accept(this));
    }

    synchronized void receive(int type, byte[] payload) {
        switch (type) {
            case Wire.OPEN, Wire.DATA -> {
                input.add(payload);
                session.send(
                        Wire.CREDIT,
                        id,
                        ByteBuffer.allocate(Integer.BYTES)
                                .putInt(payload.length)
                                .array());
            }
            case Wire.CREDIT -> credit += ByteBuffer.wrap(payload).getInt();
            case Wire.END -> input.end();
            default -> cut();
        }
        notifyAll();
    }

    synchronized void cut() {
        cut = true;
        input.cut();
        if (server != null) {
            server.interrupt();
        }
        notifyAll();
    }

    HostRecord next() throws IOException {
        var in = new DataInputStream(input);
        return new HostRecord(in.readUnsignedByte(), in.readNBytes(in.readInt()));
    }

    void send(AgentRecord record) throws IOException {
        send(record.toBytes());
    }

    private synchronized void send(byte[] bytes) throws IOException {
        for (int done = 0; done < bytes.length; ) {
            while (credit == 0 && !cut) {
                try {
                    wait();
                } catch (InterruptedException e) {
                    throw new InterruptedIOException();
                }
            }
            if (cut) {
                throw new EOFException("The stream was closed.");
            }
            int count = Math.min(bytes.length - done, Math.min(credit, Wire.MAX_PAYLOAD));
            session.send(Wire.DATA, id, Arrays.copyOfRange(bytes, done, done + count));
            credit -= count;
            done += count;
        }
    }

    @Override
    public InputStream input() {
        return input;
    }

    @Override
    public OutputStream output() {
        return new OutputStream() {
            @Override
            public void write(int octet) throws IOException {
                send(new byte[] {(byte) octet});
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                send(Arrays.copyOfRange(bytes, offset, offset + length));
            }

            @Override
            public void close() {
                session.send(Wire.END, id, new byte[0]);
            }
        };
    }

    @Override
    public synchronized void close() {
        session.send(Wire.END, id, new byte[0]);
        session.send(Wire.CLOSE, id, new byte[0]);
        cut();
    }
}
