/**
 * Passes HTTP requests and WebSockets on to a port of a guest, once their token has been checked. It uses
 * {@code protocol}, and connects only to the sandbox that it is handed. A guest's answer is hostile, so its head is
 * parsed under limits.
 */
package dev.glovebox.server.e2b.proxy;
