/**
 * The routes of E2B's code interpreter: cells and contexts, translated onto the runtime's interpreter. It uses
 * {@code protocol} and the server's {@code http}, touches only the sandbox that it is handed, and keeps no state.
 */
package dev.glovebox.server.e2b.interpreter;
