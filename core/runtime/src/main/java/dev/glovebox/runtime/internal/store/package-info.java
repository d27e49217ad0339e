/**
 * The home's tables of JSON records, and durable work on the host's files. It uses no other package of the
 * runtime. A table's lock is held only while it writes.
 */
package dev.glovebox.runtime.internal.store;
