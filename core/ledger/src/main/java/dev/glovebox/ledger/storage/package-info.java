/**
 * SQLite files, files that only their owner can read, hashing and encryption. It knows nothing of what is stored, and
 * the runtime uses {@code Database} for its own state too.
 *
 * <p>Lock order: {@code GroupCommit}, a database's write lock, its read lock.
 */
package dev.glovebox.ledger.storage;
