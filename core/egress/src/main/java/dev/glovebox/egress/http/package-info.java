/**
 * HTTP/1 over blocking streams: reading, writing, replacing bytes, splicing, addresses and logins. Every byte that it
 * reads is hostile.
 *
 * <p>It knows nothing of policies or sandboxes, opens no connection, and has no locks.
 */
package dev.glovebox.egress.http;
