/**
 * E2B's control routes, which take a key: they create, list, change and remove sandboxes and snapshots.
 * {@code ControlRoutes} lists the classes that declare them. The package also derives a sandbox's tokens and reads its
 * E2B settings. It uses {@code protocol}, the server's {@code http}, the runtime and the ledger.
 *
 * <p>The only lock is the monitor of each sandbox's history of metrics, and no other lock is taken under it.
 */
package dev.glovebox.server.e2b.control;
