/**
 * Lets OpenSSH's clients reach a sandbox. {@code ssh-config} writes their configuration, whose proxy command is {@code
 * ssh-proxy}. That speaks SSH on its own standard streams, and turns each channel into calls of the API.
 *
 * <p>It listens on no port, starts no program and dials only the daemon. A guest never sees SSH, so it can ask nothing
 * of the client. Only {@code ssh-config} writes files, in {@code ~/.ssh}.
 */
package dev.glovebox.cli.ssh;
