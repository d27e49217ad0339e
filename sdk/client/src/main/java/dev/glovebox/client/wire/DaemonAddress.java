package dev.glovebox.client.wire;

import dev.glovebox.api.GloveboxException;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Optional;

/**
 * Where a home's daemon listens, or last listened.
 *
 * <p>The daemon holds a lock on this file for as long as it holds the port, and the kernel drops both when it dies. So
 * a client that connects first, and then finds the file still locked, has reached the daemon and not whoever took over
 * its port.
 */
public record DaemonAddress(int format, String host, int port) {
    private static final int FORMAT = 1;
    private static final String FILE = "daemon.json";

    public static DaemonAddress of(InetSocketAddress address) {
        return new DaemonAddress(FORMAT, address.getAddress().getHostAddress(), address.getPort());
    }

    /** The address, whether or not the daemon runs. The daemon must not call this once it has published its own. */
    public static Optional<DaemonAddress> last(Path home) {
        try {
            return Optional.of(Json.read(Files.readAllBytes(home.resolve(FILE)), DaemonAddress.class));
        } catch (IOException | GloveboxException e) {
            return Optional.empty();
        }
    }

    /** Vouches for the address until the result is closed, which must happen before the port is given up. */
    public Closeable publish(Path home) throws IOException {
        Path draft = home.resolve(FILE + ".new");
        FileChannel file = FileChannel.open(
                draft, StandardOpenOption.CREATE, StandardOpenOption.WRITE, StandardOpenOption.TRUNCATE_EXISTING);
        try {
            file.write(ByteBuffer.wrap(Json.write(this)));
            file.lock();
            Files.move(draft, home.resolve(FILE), StandardCopyOption.ATOMIC_MOVE);
            return file;
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    /** Connects to the home's daemon. Empty if none runs. */
    public static synchronized Optional<Socket> connect(Path home, Duration timeout) throws IOException {
        try (FileChannel file = FileChannel.open(home.resolve(FILE))) {
            if (!isLocked(file)) {
                return Optional.empty();
            }
            DaemonAddress address = Json.read(Channels.newInputStream(file).readAllBytes(), DaemonAddress.class);
            var socket = new Socket(java.net.Proxy.NO_PROXY);
            boolean reached = false;
            try {
                socket.connect(new InetSocketAddress(address.host, address.port), (int) timeout.toMillis());
                reached = isLocked(file);
            } finally {
                if (!reached) {
                    socket.close();
                }
            }
            return reached ? Optional.of(socket) : Optional.empty();
        } catch (NoSuchFileException | java.net.ConnectException e) {
            return Optional.empty();
        }
    }

    private static boolean isLocked(FileChannel file) throws IOException {
        try (FileLock probe = file.tryLock(0, Long.MAX_VALUE, true)) {
            return probe == null;
        } catch (OverlappingFileLockException e) {
            return true; // The daemon runs in this JVM.
        }
    }
}
