/**
 * The {@code microvm} and {@code emulated} levels: runs QEMU in the jail, captures memory and disks, and caches booted
 * templates. It touches a machine's folder, captures, volumes and the template caches.
 *
 * <p>Lock order: {@code TemplateCache.WRITING} and the cache's lock file; then {@code QemuMachine.running} or a lock of
 * {@code QemuStarter.flattening}; then {@code Qmp} or the jail's locks. {@code Probe} comes before the jail's too.
 */
package dev.glovebox.isolation.qemu;
