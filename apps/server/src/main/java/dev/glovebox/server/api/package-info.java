/**
 * The routes of Glovebox's own API, one class for each resource. A route only translates between HTTP and the runtime,
 * the ledger or the MCP gateway, and is built from {@code http}. This package takes no locks.
 *
 * <p>Add a route to the {@code declare} method of its resource's class, and list a new class in {@code ApiRoutes}.
 * Authentication and the OpenAPI document follow from the declaration. {@code RouteTableTest} checks the manual's
 * table.
 */
package dev.glovebox.server.api;
