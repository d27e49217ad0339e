/**
 * The {@code gvisor} level: runs runsc in the jail, and decodes its checkpoints to export a sandbox's changed files. It
 * touches a machine's folder, captures and volumes, and treats a checkpoint as hostile.
 *
 * <p>Lock order: {@code GvisorMachine}, then the jail's locks.
 */
package dev.glovebox.isolation.gvisor;
