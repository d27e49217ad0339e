/**
 * What the client, the command line and the daemon must agree on: the JSON of {@code /api/v1}, the small request and
 * response bodies, and the files by which a client finds a home's daemon. It uses only {@code dev.glovebox.api} and
 * Jackson's streaming parser.
 *
 * <p>This package is not part of the supported API, and may change in any release.
 */
package dev.glovebox.client.wire;
