/**
 * What commands share: their base classes, the groups of options, and the start of a stopped daemon. The commands
 * themselves lie in the packages below, one for each topic, and none of those uses another.
 *
 * <p>This package may use {@code terminal}, {@code archive} and the client.
 */
package dev.glovebox.cli.commands;
