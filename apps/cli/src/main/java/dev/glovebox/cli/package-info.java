/**
 * The entry point, and in {@code Commands} the table of all commands. To add a command, write its class in the package
 * under {@code commands} that fits its topic, and add a line to that table.
 *
 * <p>Every other package of the command line lies below this one; only {@code build} calls back into it.
 */
package dev.glovebox.cli;
