/**
 * The server side of MCP over HTTP, for the legacy and modern protocol versions, and the JSON-RPC values that the
 * gateway's client shares. It serves any {@link dev.glovebox.mcp.protocol.Service}, and knows nothing of sandboxes,
 * policies or the audit trail. No other lock but a charge's is taken under an open call's lock.
 */
package dev.glovebox.mcp.protocol;
