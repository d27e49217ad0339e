/**
 * E2B's control routes, which take a key: they create, list, change and remove sandboxes and snapshots.
 * {@code ControlRoutes} lists the classes that declare them. The package also derives a sandbox's tokens and reads its
 * E2B settings. It uses {@code protocol}, the server's {@code http}, the runtime and the ledger.
 *
 * <p>A create with an {@code Idempotency-Key} holds that key's lock while it calls the runtime. No lock is taken under
 * the monitor of a sandbox's history of metrics.
 */
package dev.glovebox.server.e2b.control;
