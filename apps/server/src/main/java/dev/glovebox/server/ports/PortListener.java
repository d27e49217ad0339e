package dev.glovebox.server.ports;

import dev.glovebox.api.Duplex;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SandboxState;
import dev.glovebox.client.PortForward;
import dev.glovebox.runtime.Sandbox;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Relays each connection on one loopback port to one port of a guest. */
final class PortListener implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(PortListener.class);
    private static final int MOST_CONNECTIONS = 128;
    private static final Duration CHECK_EVERY = Duration.ofSeconds(2);

    private final Sandbox sandbox;
    private final int port;
    private final ServerSocket socket;
    private final AutoCloseable shield;
    private final Set<Socket> connections = ConcurrentHashMap.newKeySet();

    PortListener(Sandbox sandbox, int port, int hostPort, Function<InetSocketAddress, AutoCloseable> shield)
            throws IOException {
        this.sandbox = sandbox;
        this.port = port;
        this.socket = new ServerSocket(hostPort, MOST_CONNECTIONS, InetAddress.getLoopbackAddress());
        this.shield = shield.apply((InetSocketAddress) socket.getLocalSocketAddress());
        socket.setSoTimeout((int) CHECK_EVERY.toMillis());
    }

    PortForward describe() {
        return new PortForward(port, socket.getInetAddress().getHostAddress(), socket.getLocalPort());
    }

    /** Accepts connections until the listener is closed or the sandbox is gone. */
    void serve() {
        try (shield) {
            while (!socket.isClosed() && sandboxExists()) {
                acceptOne();
            }
        } catch (Exception e) {
            LOG.debug("The forward of port {} has ended", port, e);
        } finally {
            close();
        }
    }

    private void acceptOne() throws IOException {
        try {
            Socket connection = socket.accept();
            if (connections.size() >= MOST_CONNECTIONS) {
                connection.close();
                return;
            }
            connections.add(connection);
            Thread.startVirtualThread(() -> carry(connection));
        } catch (SocketTimeoutException e) {
            // The caller checks again whether the sandbox exists.
        }
    }

    private boolean sandboxExists() {
        try {
            return sandbox.info().state() != SandboxState.REMOVING;
        } catch (GloveboxException e) {
            return e.code() != ErrorCode.SANDBOX_NOT_FOUND;
        }
    }

    private void carry(Socket connection) {
        try (connection;
                Duplex guest = sandbox.connect(port)) {
            connection.setTcpNoDelay(true);
            Thread inward = Thread.startVirtualThread(() -> {
                try {
                    connection.getInputStream().transferTo(guest.output());
                    guest.output().close();
                } catch (IOException | GloveboxException e) {
                    guest.close();
                }
            });
            guest.input().transferTo(connection.getOutputStream());
            connection.shutdownOutput();
            inward.join();
        } catch (IOException | GloveboxException | InterruptedException e) {
            LOG.debug("A connection to port {} of {} ended early", port, sandbox.id(), e);
        } finally {
            connections.remove(connection);
        }
    }

    @Override
    public void close() {
        try {
            socket.close();
            for (Socket connection : connections) {
                connection.close();
            }
        } catch (IOException e) {
            LOG.warn("Could not close the forward of port {}", port, e);
        }
    }
}
