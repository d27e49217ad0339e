/**
 * The image commands: pull, import, build, ls and rm.
 *
 * <p>They reach the daemon only through the client. A pull also reads Docker's logins and runs its credential helpers.
 */
package dev.glovebox.cli.commands.image;
