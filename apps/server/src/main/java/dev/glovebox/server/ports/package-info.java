/**
 * Forwards TCP ports of the host's loopback to guests, and declares the routes that open and close such forwards. It
 * uses {@code http} and the runtime.
 *
 * <p>The monitor of {@code PortForwards} is held while a forward is opened, and comes before the runtime's locks.
 */
package dev.glovebox.server.ports;
