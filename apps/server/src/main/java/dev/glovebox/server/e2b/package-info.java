/**
 * E2B's API, translated onto the runtime. Routes that take a key are in {@code control}. A request with a sandbox's
 * token bypasses the route table: {@code SandboxRouter} checks the token, and hands the request to {@code envd},
 * {@code interpreter} or {@code proxy} by its port. Those packages share {@code protocol}, and none uses this one.
 */
package dev.glovebox.server.e2b;
