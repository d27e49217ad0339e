/**
 * What each key, and the daemon as a whole, may use of the heap, the disk and the slots for open calls. Whatever a
 * caller or a guest can make larger or more numerous holds a {@code Charge} for as long as it exists.
 *
 * <p>Lock order: a {@code KeyedCache}, then a {@code Charge}. Neither calls out, so any lock may be held around them.
 */
package dev.glovebox.ledger.budget;
