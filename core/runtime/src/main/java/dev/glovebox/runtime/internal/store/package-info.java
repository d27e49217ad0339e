/**
 * The home's tables of JSON records, and durable work on the host's files. It uses no other package of the
 * runtime and has no locks of its own.
 */
package dev.glovebox.runtime.internal.store;
