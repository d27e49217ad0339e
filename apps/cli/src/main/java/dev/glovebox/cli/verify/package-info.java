/**
 * The checks of {@code glovebox verify}, each with a positive control. They reach the daemon only through the client,
 * plant canaries on the host, and aim every probe at their own mock server on the loopback.
 *
 * <p>{@code Cleanup} has the only lock, which makes a shutdown wait until a new resource has been registered.
 */
package dev.glovebox.cli.verify;
