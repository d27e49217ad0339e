/**
 * All that the user sees and types: output, tables, errors and exit codes, the terminal's modes, and a guest's command
 * in the foreground with its approval prompts. It uses the client, and {@code screen} alone of the command line.
 *
 * <p>Lock order: {@code ApprovalPrompt}, then the screen lock of {@code StandardStreams}, then {@code Tty}.
 * {@code SharedScreen} comes before the unsent keys of {@code FullScreen}.
 */
package dev.glovebox.cli.terminal;
