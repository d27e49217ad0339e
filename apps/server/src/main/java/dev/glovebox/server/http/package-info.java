/**
 * The HTTP pipeline: the route table, authentication, errors, streamed answers and the OpenAPI document, with the
 * helpers that routes share. It declares no route and uses no other package of the server.
 *
 * <p>Each {@code HeartbeatStream} has one write lock. The action that wakes a writer may run under that lock, so it
 * must not wait for a thread that sends.
 */
package dev.glovebox.server.http;
