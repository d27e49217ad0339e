package dev.glovebox.channel;

import dev.glovebox.api.Duplex;

/** Takes the TCP connections that a guest's programs open. */
@FunctionalInterface
public interface Outbound {
    /**
     * Runs on a virtual thread of its own. The connection counts against the guest's limit until it is closed.
     *
     * @param host the name that the program looked up, or the address that it gave: chosen by the guest, and unchecked
     */
    void accept(String host, int port, Duplex connection);
}
