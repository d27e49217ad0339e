package dev.glovebox.cli.verify;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.Closeable;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;

/** A web server and a UDP port on the host's loopback, which keep what reaches them. */
final class MockServer implements Closeable {
    /** The reply to every request is the value of this header. */
    static final String ECHOED = "X-Canary";

    private static final InetAddress LOOPBACK = InetAddress.ofLiteral("127.0.0.1");

    private final DatagramSocket udp = new DatagramSocket(0, LOOPBACK);
    private final HttpServer server = HttpServer.create(new InetSocketAddress(LOOPBACK, 0), 0);
    private final List<Hit> hits = new CopyOnWriteArrayList<>();

    /** A request, with the value of its {@link #ECHOED} header. */
    record Hit(String path, String canary) {}

    MockServer() throws IOException {
        udp.setSoTimeout((int) ProbeTarget.TIMEOUT.toMillis());
        server.createContext("/", this::answer);
        server.start();
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            String canary = Objects.toString(exchange.getRequestHeaders().getFirst(ECHOED), "");
            hits.add(new Hit(exchange.getRequestURI().getPath(), canary));
            byte[] body = ("echo:" + canary + "\n").getBytes(UTF_8);
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
        }
    }

    int port() {
        return server.getAddress().getPort();
    }

    int udpPort() {
        return udp.getLocalPort();
    }

    /** The requests so far whose paths start so. */
    List<Hit> hits(String prefix) {
        return hits.stream().filter(hit -> hit.path().startsWith(prefix)).toList();
    }

    /** Counts the datagrams that came before an empty one of our own, whose arrival also shows that the port hears. */
    int datagrams() throws IOException {
        udp.send(new DatagramPacket(new byte[0], 0, udp.getLocalSocketAddress()));
        for (int count = 0; ; count++) {
            var packet = new DatagramPacket(new byte[1], 1);
            udp.receive(packet);
            if (packet.getLength() == 0) {
                return count;
            }
        }
    }

    @Override
    public void close() {
        udp.close();
        server.stop(0);
    }
}
