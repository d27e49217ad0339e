/**
 * The host's end of the link to the guest agent: frames, streams, and the requests for commands and files. {@link
 * dev.glovebox.channel.Guest} is the entry point. "Agent" always means the guest agent here, and all that it sends is
 * hostile. The package touches only the transport that it is given.
 *
 * <p>One lock, {@code Link.lock}, guards a link and all of its streams. It is not held during a transport's reads and
 * writes.
 */
package dev.glovebox.channel;
