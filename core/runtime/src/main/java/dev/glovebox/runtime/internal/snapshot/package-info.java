/**
 * Stores, signs and checks snapshots' folders, and deletes those that nothing refers to. It learns which
 * snapshots sandboxes use through a supplier, which is called under the store's monitor and so must take no
 * lock. The lock for a layer's export and the store's monitor are never held together.
 */
package dev.glovebox.runtime.internal.snapshot;
