/**
 * Finds the package registries that the host's npm, pip, Maven and apt use, and writes the matching settings for a
 * guest. To support another tool, implement {@code PackageTool} and name it in {@code Registries}.
 *
 * <p>It only reads the host's files, and opens no connection. Guests' settings never hold a credential.
 */
package dev.glovebox.egress.registry;
