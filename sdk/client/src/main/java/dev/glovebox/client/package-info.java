/**
 * The Java client of a Glovebox daemon, for Java 17 and later. Start with
 * {@link dev.glovebox.client.Glovebox#connect()}, make a sandbox through {@link dev.glovebox.client.Sandboxes}, and run
 * commands and code in the {@link dev.glovebox.client.Sandbox}.
 *
 * <p>Calls block, and a failed call is not retried. A client and its sandbox handles are safe to share between threads.
 * Close each stream, command and feed that you open, since each holds a connection.
 */
package dev.glovebox.client;
