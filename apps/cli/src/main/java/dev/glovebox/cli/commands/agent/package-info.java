/**
 * The commands that run a coding agent on a repository, and bring its work home: agent and fetch.
 *
 * <p>They reach the daemon only through the client, and the repository only through {@code cli.git}.
 */
package dev.glovebox.cli.commands.agent;
