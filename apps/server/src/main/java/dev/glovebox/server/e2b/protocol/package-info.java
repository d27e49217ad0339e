/**
 * What the parts of E2B's API share: a request to one sandbox, the JSON of an error, and the limit on messages. It uses
 * the server's {@code http} and no other part of E2B's API, and takes no locks.
 */
package dev.glovebox.server.e2b.protocol;
