package dev.glovebox.egress;

import java.time.Duration;

/** What one guest may cost the proxy. The manual's network page states each of these. */
public final class ProxyLimits {
    public static final int REQUEST_LINE = 16 * 1024;
    public static final int HEADERS = 64 * 1024;
    public static final int CONNECTIONS_PER_SANDBOX = 256;
    public static final int CONNECTIONS = 4096;

    /** Connections that a sandbox may open even when the daemon's total is reached, so that none is starved. */
    public static final int RESERVED_CONNECTIONS = 8;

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
