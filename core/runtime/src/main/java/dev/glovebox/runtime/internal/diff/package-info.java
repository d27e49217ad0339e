/**
 * Compares layers that were exported from snapshots, writes git patches by git's ignore rules, and applies a layer to
 * a fresh guest. A layer is hostile input, and is never unpacked on the host. Of the runtime it uses only {@code store}, and
 * it has no locks.
 */
package dev.glovebox.runtime.internal.diff;
