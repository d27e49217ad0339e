package dev.glovebox.egress;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;

/** Opens a connection to an address that has been checked. */
@FunctionalInterface
public interface Dialer {
    Dialer SYSTEM = address -> {
        Socket socket = new Socket(Proxy.NO_PROXY);
        try {
            socket.setTcpNoDelay(true);
            socket.setKeepAlive(true);
            socket.connect(address, (int) ProxyLimits.CONNECT.toMillis());
            return socket;
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    };

    Socket dial(InetSocketAddress address) throws IOException;
}
