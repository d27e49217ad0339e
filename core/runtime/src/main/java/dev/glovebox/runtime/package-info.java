/**
 * Glovebox as a library. The public types are its API; the package-private classes implement them by checking
 * the principal, auditing and delegating to {@code internal}. {@code GloveboxRuntime}'s constructor wires every
 * service. No {@code internal} package may depend on this one, and no other module may use {@code internal}.
 */
package dev.glovebox.runtime;
