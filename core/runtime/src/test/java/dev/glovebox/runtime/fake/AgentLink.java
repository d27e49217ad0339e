package dev.glovebox.runtime.fake;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.glovebox.api.Duplex;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;

/** A link in memory. As a {@link Duplex} it is the host's end, and a thread of its own reads the guest's. */
final class AgentLink implements Duplex {
    private final Pipe toHost = new Pipe();
    private final Pipe fromHost = new Pipe();
    private final Thread reader;

    AgentLink(FakeGuest guest) {
        reader = Thread.startVirtualThread(() -> read(guest));
    }

    /** Closes the link, and waits until the guest has taken every whole frame that was on it. */
    void drain() {
        close();
        Uninterruptibles.joinUninterruptibly(reader);
    }

    private void read(FakeGuest guest) {
        try (var in = new DataInputStream(fromHost)) {
            // The zeros, and the header of the greeting.
            in.skipNBytes(Wire.MAX_PAYLOAD + Wire.FRAME_OVERHEAD + 9);
            byte[] nonce = in.readNBytes(Wire.NONCE);
            in.skipNBytes(Integer.BYTES);
            AgentSession session = guest.session(in.readLong());
            in.skipNBytes(1);
            session.moveTo(toHost, nonce, in.readLong());
            in.skipNBytes(1);
            while (true) {
                int type = in.readUnsignedByte();
                int stream = in.readInt();
                byte[] payload = in.readNBytes(in.readInt());
                in.skipNBytes(1);
                session.receive(type, stream, payload);
            }
        } catch (IOException e) {
            // The link was closed. The session waits for the next one.
        }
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
