/**
 * The MCP commands: serve, add, import, ls, review, suggest and rm.
 *
 * <p>They read manifests and clients' configurations themselves, and reach the daemon only through the client.
 */
package dev.glovebox.cli.commands.mcp;
