package dev.glovebox.client;

/**
 * A guest's port that can be reached on the loopback of the daemon's machine.
 *
 * @param port the guest's port
 * @param host the loopback address to connect to
 * @param hostPort the port to connect to
 */
public record PortForward(int port, String host, int hostPort) {}
