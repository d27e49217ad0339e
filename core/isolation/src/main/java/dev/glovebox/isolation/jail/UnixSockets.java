package dev.glovebox.isolation.jail;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Path;

/** Listens on Unix sockets for an engine, however long their paths are. */
public final class UnixSockets {
    private UnixSockets() {}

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
