/**
 * Volumes' storage, who has each mounted, and copying through helper machines: the host never opens a volume's
 * content. Lock order: a sandbox's lock, the {@code moving} lock, then the store's monitor.
 */
package dev.glovebox.runtime.internal.volume;
