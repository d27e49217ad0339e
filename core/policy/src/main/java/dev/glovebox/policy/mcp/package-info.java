/**
 * MCP server manifests and their grants, and the drafting of a manifest from a client's configuration or a {@code
 * server.json}. It starts nothing and opens no file. It uses the policy model, {@code yaml} and {@code error}.
 */
package dev.glovebox.policy.mcp;
