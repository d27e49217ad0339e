/**
 * What callers do with sandboxes: creation, commands, captures, forks and diffs. These services change a record
 * only through {@code Lifecycle}. They have no locks of their own, and hold at most one sandbox's lock at a
 * time.
 */
package dev.glovebox.runtime.internal.sandbox;
