/**
 * The MCP client that talks to one server over the standard streams of its process. Everything that it reads is
 * untrusted and has a limit. It sees a guest only as a {@code Command}, and of the gateway uses only the catalog's
 * {@code Definitions}. Listeners run on the reading thread, with no lock held.
 */
package dev.glovebox.mcp.gateway.client;
