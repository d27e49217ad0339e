package dev.glovebox.isolation.qemu;

import dev.glovebox.api.Duplex;
import dev.glovebox.isolation.jail.Engine;
import dev.glovebox.isolation.jail.UnixSockets;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channel;
import java.nio.channels.Channels;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A machine's monitor and link. The daemon listens and the engine connects, again and again if need be, so the daemon
 * never opens a path that the engine made.
 */
final class Sockets implements Closeable {
    static final String MONITOR = "monitor";
    static final String LINK = "link";
    private static final Logger log = LoggerFactory.getLogger(Sockets.class);
    private static final Duration DEADLINE = Duration.ofMinutes(2);
    private static final long LIFE_CHECK_MILLIS = 200;

    private final ServerSocketChannel monitor;
    private final ServerSocketChannel link;

    Sockets(Path folder) throws IOException {
        monitor = UnixSockets.listen(folder.resolve(MONITOR));
        try {
            link = UnixSockets.listen(folder.resolve(LINK));
        } catch (IOException e) {
            close(monitor);
            throw e;
        }
    }

    Qmp acceptMonitor(Engine engine) throws IOException {
        try (monitor) {
            return Qmp.open(accept(monitor, engine));
        }
    }

    Duplex acceptLink(Engine engine) throws IOException {
        SocketChannel socket = accept(link, engine);
        return new Link(socket, Channels.newInputStream(socket), Channels.newOutputStream(socket));
    }

    @Override
    public void close() {
        close(monitor);
        close(link);
    }

    static void close(Channel channel) {
        try {
            channel.close();
        } catch (IOException e) {
            log.debug("A socket did not close cleanly", e);
        }
    }

    private static SocketChannel accept(ServerSocketChannel server, Engine engine) throws IOException {
        long deadline = System.nanoTime() + DEADLINE.toNanos();
        try (Selector selector = Selector.open()) {
            server.register(selector, SelectionKey.OP_ACCEPT);
            while (!engine.ended().isDone()
                    && System.nanoTime() - deadline < 0
                    && !Thread.currentThread().isInterrupted()) {
                SocketChannel socket = server.accept();
                if (socket != null) {
                    return socket;
                }
                selector.select(LIFE_CHECK_MILLIS);
            }
        }
        throw new IOException("the engine did not connect");
    }

    private record Link(SocketChannel socket, InputStream input, OutputStream output) implements Duplex {
        @Override
        public void close() {
            Sockets.close(socket);
        }
    }
}
