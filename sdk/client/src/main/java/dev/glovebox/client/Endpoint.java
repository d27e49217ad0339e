package dev.glovebox.client;

import java.net.Socket;
import java.time.Duration;

/** A daemon, and the key that may be sent to it. */
interface Endpoint {
    Duration CONNECT_TIMEOUT = Duration.ofSeconds(15);

    /** Opens a connection on which it is safe to send the key. */
    Socket connect();

    String key();

    /** Where a browser finds the daemon, with no slash at the end. */
    String url();

    /** The value of the Host header. */
    String authority();

    /** The same daemon, for calls that must not start it. */
    default Endpoint ifRunning() {
        return this;
    }

    /** What stands before {@code /api/v1} in paths. */
    default String prefix() {
        return "";
    }
}
