/**
 * The commands for saved state: snapshot, fork, rollback, diff and volume.
 *
 * <p>They reach the daemon only through the client.
 */
package dev.glovebox.cli.commands.state;
