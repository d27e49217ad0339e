package dev.glovebox.isolation;

import java.util.Map;

/**
 * Whether a level works on this host.
 *
 * @param detail the engine's version, or what is missing and how to get it
 * @param controls for each control on the engine, such as "memory" or "user", what enforces it here
 */
public record Availability(boolean usable, String detail, Map<String, String> controls) {}
