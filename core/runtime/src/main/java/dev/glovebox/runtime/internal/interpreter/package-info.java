/**
 * The host's end of the code interpreter, which runs in the guest and whose answers are not trusted. The only
 * lock is a sandbox's interpreter lock. It is held while the interpreter starts, and no sandbox's lock is taken
 * under it.
 */
package dev.glovebox.runtime.internal.interpreter;
