package dev.glovebox.isolation.jail;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** Listens on Unix sockets for an engine, however long their paths are. */
public final class UnixSockets {
    private UnixSockets() {}

    /** Listens without blocking, in a folder that is the daemon's own. The new socket belongs to the jail's user. */
    public static ServerSocketChannel listen(Path socket) throws IOException {
        Files.deleteIfExists(socket);
        int folder = Libc.open(socket.resolveSibling("."), Libc.O_PATH);
        try {
            ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
            try {
                server.bind(UnixDomainSocketAddress.of("/proc/self/fd/" + folder + "/" + socket.getFileName()));
                Jail.own(socket);
                server.configureBlocking(false);
                return server;
            } catch (IOException | RuntimeException e) {
                server.close();
                throw e;
            }
        } finally {
            Libc.close(folder);
        }
    }
}
