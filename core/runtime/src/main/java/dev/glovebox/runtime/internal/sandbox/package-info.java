/**
 * What callers do with sandboxes: creation, commands, captures, forks and diffs. These services are stateless records,
 * each given its own collaborators: do not reach one through another's accessors. They change a sandbox's record
 * only through {@code Lifecycle}, hold at most one sandbox's lock at a time, and hold none while a diff waits for
 * a permit.
 */
package dev.glovebox.runtime.internal.sandbox;
