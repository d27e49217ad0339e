/**
 * The MCP side of a daemon. {@link dev.glovebox.mcp.Mcp} wires Glovebox's own tools ({@code own}) and other people's
 * servers ({@code gateway}) to the HTTP transport ({@code protocol}). This package applies a key's policy to decide
 * which servers and tools exist for that key. None of its subpackages depends on it.
 */
package dev.glovebox.mcp;
