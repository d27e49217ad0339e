/**
 * The commands about the daemon and its host: serve, status, stop, backup, restore, doctor, verify, config and console.
 *
 * <p>They may touch a home's files and start host programs. Only {@code ServeCommand} uses the server module.
 */
package dev.glovebox.cli.commands.daemon;
