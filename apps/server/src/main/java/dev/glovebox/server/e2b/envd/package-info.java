/**
 * The routes of envd, E2B's guest daemon, answered on the host: processes, files and watches. {@code EnvdRoutes} lists
 * them. It uses {@code protocol} and the server's {@code http}, and touches only the sandbox that it is handed.
 *
 * <p>{@code Processes} has one lock for attaching to a command, and holds the command's monitor while it writes input.
 * The two are never held together.
 */
package dev.glovebox.server.e2b.envd;
