/**
 * Reads YAML within fixed limits, with errors that name the line, and writes it in one fixed form. It knows no key of a
 * policy or a manifest, and uses only {@code error}.
 */
package dev.glovebox.policy.yaml;
