/**
 * Chooses an isolation level, and starts, restores and pools machines. It is the runtime's way to the engines,
 * and knows nothing of sandboxes. Lock order: the pool's {@code filling} lock, then the pool's monitor.
 */
package dev.glovebox.runtime.internal.machine;
