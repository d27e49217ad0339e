/**
 * The commands that create, use and remove sandboxes: run, create, exec, shell, ps, logs, kill, cp, port, ls, inspect,
 * extend, pause, resume and rm.
 *
 * <p>They reach the daemon only through the client.
 */
package dev.glovebox.cli.commands.sandbox;
