/**
 * What a coding agent needs in a sandbox: its preset, image, key, policy and settings, and the repository's own file.
 *
 * <p>It starts no program. On this host it reads presets, the settings that they list and the repository's file, which
 * may be hostile, and writes only to {@code agents} in the home. It may use {@code commands}, {@code terminal} and the client.
 */
package dev.glovebox.cli.agent;
