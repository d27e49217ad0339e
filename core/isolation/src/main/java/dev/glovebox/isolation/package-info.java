/**
 * What the runtime needs from an isolation level: a {@link dev.glovebox.isolation.Backend} that starts machines, and
 * the values that describe them. Each engine implements these in a package of its own, and is listed in {@code
 * backends}. This package uses none of its sub-packages.
 */
package dev.glovebox.isolation;
