/**
 * Programs that the build runs to make the command line start quickly. No command uses them.
 *
 * <p>They rewrite picocli's jar in a build's folder, and run commands against a stand-in daemon in an empty home.
 */
package dev.glovebox.cli.build;
