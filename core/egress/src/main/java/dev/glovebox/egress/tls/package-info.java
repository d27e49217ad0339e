/**
 * The installation's certificate authority, the certificates trusted upstream, and TLS over any duplex. It reads
 * certificate files, writes only the authority's own file, and opens no connection.
 *
 * <p>A {@code TlsDuplex} holds its write lock while it writes to the duplex below it, which may be another one.
 */
package dev.glovebox.egress.tls;
