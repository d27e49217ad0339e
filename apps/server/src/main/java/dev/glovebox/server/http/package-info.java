/**
 * The HTTP pipeline: the route table, authentication, errors, streamed answers and the OpenAPI document, with the
 * helpers that routes share. It declares no route and uses no other package of the server.
 *
 * <p>A {@code HeartbeatStream} writes under its monitor. The action that wakes a writer may run under that monitor, so
 * it must not wait for a thread that sends.
 */
package dev.glovebox.server.http;
