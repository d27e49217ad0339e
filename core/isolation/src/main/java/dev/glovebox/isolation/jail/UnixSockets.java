package dev.glovebox.isolation.jail;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;

/** Reaches an engine's Unix sockets, however long their paths are. */
public final class UnixSockets {
    private UnixSockets() {}

    /** Connects in blocking mode. The engine owns the socket's folder, so a link in the socket's place is refused. */
    public static SocketChannel connect(Path socket) throws IOException {
        int descriptor = Libc.open(socket, Libc.O_PATH | Libc.O_NOFOLLOW);
        try {
            return SocketChannel.open(UnixDomainSocketAddress.of("/proc/self/fd/" + descriptor));
        } finally {
            Libc.close(descriptor);
        }
    }

    /** Listens at a path that does not exist yet, in a folder that is the daemon's own. */
    public static ServerSocketChannel listen(Path socket) throws IOException {
        int folder = Libc.open(socket.resolveSibling("."), Libc.O_PATH);
        try {
            ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
            try {
                return server.bind(UnixDomainSocketAddress.of("/proc/self/fd/" + folder + "/" + socket.getFileName()));
            } catch (IOException e) {
                server.close();
                throw e;
            }
        } finally {
            Libc.close(folder);
        }
    }
}
