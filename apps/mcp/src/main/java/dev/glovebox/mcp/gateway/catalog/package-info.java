/**
 * What the operator has accepted: each server's pinned and proposed versions, its quarantine, and their lock files. The
 * components of {@code ServerRecord}, {@code Pin}, {@code InstalledCode} and {@code Definitions} are a stored format.
 * The package starts no sandbox and uses no other package of the gateway. An edit of a record runs under the lock of
 * {@code Catalog}, and may call the ledger and the runtime's volumes but not a pool.
 */
package dev.glovebox.mcp.gateway.catalog;
