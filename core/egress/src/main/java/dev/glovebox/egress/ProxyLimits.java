package dev.glovebox.egress;

import java.time.Duration;

/** What one guest may cost the proxy. The manual's network page states each of these. */
public final class ProxyLimits {
    public static final int REQUEST_LINE = 16 * 1024;
    public static final int HEADERS = 64 * 1024;
    public static final int CONNECTIONS_PER_SANDBOX = 256;

    /** How many connections past a limit a key may have open to be told so. Further ones are just closed. */
    public static final int REFUSED_CONNECTIONS = 32;

    /** The heap of a guest's connection: 128 KiB for the channel's window, and the rest for its thread, TLS and reader. */
    public static final int CONNECTION_HEAP = 240 * 1024;

    /** The heap of a connection to a server, with its TLS and what a reply passes through. Larger buffers add to it. */
    public static final int SERVER_HEAP = 128 * 1024;

    /** How many of a name's addresses are tried. */
    public static final int ADDRESSES = 8;

    static final Duration CONNECT = Duration.ofSeconds(15);
    public static final Duration HANDSHAKE = Duration.ofSeconds(60);

    /** How long to wait for the head of the next request. */
    public static final Duration IDLE = Duration.ofMinutes(5);

    /** How long to wait for a first byte on a refused port, where the client may expect the server to speak. */
    public static final Duration GREETING = Duration.ofSeconds(1);

    /** How long to wait for the next byte of a reply, once the guest has stopped sending and may be gone. */
    public static final Duration LINGER = Duration.ofSeconds(10);

    private ProxyLimits() {}
}
