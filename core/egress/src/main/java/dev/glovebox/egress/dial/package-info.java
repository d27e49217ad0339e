/**
 * The only code that resolves names and opens connections, directly or through the company's proxy. It checks every
 * address before it dials, and never dials the daemon's own ports.
 *
 * <p>It uses {@code http} and {@code tls}, and has no locks.
 */
package dev.glovebox.egress.dial;
