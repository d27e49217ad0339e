/**
 * The proxy itself. {@code Egress} gives each sandbox a {@code Gate}; each request through it is judged, held for
 * approval if need be, audited, given its credential and only then sent. No other package reads a secret's value or
 * touches the ledger.
 *
 * <p>Each connection has its own thread. A gate's monitor guards only the admission of connections, and no other lock
 * is taken under it.
 */
package dev.glovebox.egress.proxy;
