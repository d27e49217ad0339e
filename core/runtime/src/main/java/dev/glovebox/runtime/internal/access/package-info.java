/**
 * Who may see what, which names are valid, and how an action reaches the audit trail. It uses no other package
 * of the runtime and holds no state.
 */
package dev.glovebox.runtime.internal.access;
