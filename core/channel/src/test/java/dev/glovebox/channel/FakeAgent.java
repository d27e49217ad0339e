package dev.glovebox.channel;

import static dev.glovebox.channel.WireFormat.frame;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Duplex;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** The guest's end of a link, on which a test sends whatever it likes. */
final class FakeAgent implements AutoCloseable {
    static final GuestSetup SETUP = new GuestSetup("box", List.of(), 0, 0, GuestSetup.Memory.LIVE, List.of());

    private final Socket ours;
    private final Socket hosts;
    private final DataInputStream in;

    record Frame(int type, int stream, ByteBuffer payload) {}

    private record SocketLink(InputStream input, OutputStream output, Socket socket) implements Duplex {
        @Override
        public void close() {
            try {
                socket.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    FakeAgent() throws IOException {
        try (var listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            hosts = new Socket(listener.getInetAddress(), listener.getLocalPort());
            ours = listener.accept();
        }
        hosts.setTcpNoDelay(true);
        ours.setTcpNoDelay(true);
        in = new DataInputStream(ours.getInputStream());
    }

    static <T> CompletableFuture<T> inBackground(Supplier<T> call) {
        return CompletableFuture.supplyAsync(call, Thread::startVirtualThread);
    }

    Duplex link() throws IOException {
        return new SocketLink(hosts.getInputStream(), hosts.getOutputStream(), hosts);
    }

    CompletableFuture<Guest> attaching(Outbound outbound, Duration patience) throws IOException {
        Duplex link = link();
        return inBackground(() -> Guest.attach(link, SETUP, outbound, Clock.systemUTC(), patience));
    }

    /** Behaves well until the session has started. */
    Guest attach(Outbound outbound) throws IOException {
        CompletableFuture<Guest> guest = attaching(outbound, Duration.ofMinutes(1));
        greet(WireFormat.VERSION, 0);
        answer(next(WireFormat.OPEN).stream(), new Message(WireFormat.OK));
        next(WireFormat.CLOSE);
        return guest.join();
    }

    /** Gives how many bytes the host says it has. */
    long greet(int version, long received) throws IOException {
        in.skipNBytes(WireFormat.MAX_FRAME);
        ByteBuffer hello = next(WireFormat.HELLO).payload();
        send("half of a stale frame".getBytes(StandardCharsets.UTF_8));
        send(ByteBuffer.allocate(WireFormat.NONCE + 13)
                .put(hello.slice(0, WireFormat.NONCE))
                .putInt(version)
                .put((byte) 1)
                .putLong(received)
                .array());
        return hello.getLong(hello.limit() - Long.BYTES);
    }

    /** Skips frames of other types. */
    Frame next(int type) throws IOException {
        while (true) {
            var frame = new Frame(in.readUnsignedByte(), in.readInt(), ByteBuffer.wrap(in.readNBytes(in.readInt())));
            assertThat(in.readByte()).isEqualTo(WireFormat.TRAILER);
            if (frame.type() == type) {
                return frame;
            }
        }
    }

    static byte[] dial(int stream) {
        return frame(WireFormat.OPEN, stream, "\0Pexample.test".getBytes(StandardCharsets.UTF_8));
    }

    void answer(int stream, Message record) throws IOException {
        send(frame(WireFormat.DATA, stream, record.toBytes()));
    }

    void send(byte[] bytes) throws IOException {
        ours.getOutputStream().write(bytes);
    }

    /** Sends until the host hangs up, or the bytes run out. */
    void flood(byte[] bytes, int times) {
        try {
            for (int i = 0; i < times; i++) {
                send(bytes);
            }
        } catch (IOException e) {
            assertThat(hosts.isClosed()).isTrue();
        }
    }

    void hangUp() throws IOException {
        ours.shutdownOutput();
    }

    @Override
    public void close() throws IOException {
        ours.close();
        hosts.close();
    }
}
