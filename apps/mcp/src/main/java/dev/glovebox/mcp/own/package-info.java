/**
 * Glovebox's own MCP tools, which are defined in {@code tools.json}. Each acts on the runtime's sandboxes with the
 * caller's rights, and cuts long output to fit a model's context. The package uses {@code protocol} and the runtime's
 * public types, and never touches policies, approvals, the gateway or the host's files.
 */
package dev.glovebox.mcp.own;
