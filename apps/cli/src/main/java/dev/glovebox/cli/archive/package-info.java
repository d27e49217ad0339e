/**
 * Packs the host's files into tar streams, and unpacks a guest's streams, which are hostile.
 *
 * <p>It touches only the paths that it is given and the records of copies, and starts no program but git. It reports through {@code terminal}.
 */
package dev.glovebox.cli.archive;
