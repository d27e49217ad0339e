/**
 * The daemon. {@code GloveboxServer} opens a home's runtime, wires the packages below onto it, and declares the few
 * routes that describe or stop the daemon itself. Other routes of {@code /api/v1} belong in {@code api}.
 *
 * <p>Lock order: the server's monitor, which start, stop and close hold, comes before every other lock.
 */
package dev.glovebox.server;
