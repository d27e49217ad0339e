/**
 * Stores, signs and checks snapshots' folders, and deletes those that nothing refers to. It learns which
 * snapshots sandboxes use through a supplier, which is called under the store's monitor and so must take no
 * lock. A layer's lock comes before the monitor of their cache, and neither is held with the store's monitor.
 */
package dev.glovebox.runtime.internal.snapshot;
