package dev.glovebox.api;

import java.util.Map;

/**
 * Whether an isolation level works on the daemon's host.
 *
 * @param detail the engine's version, or what is missing and how to get it
 * @param controls for each control on the engine, such as "memory" or "user", what enforces it
 */
public record LevelReport(Isolation isolation, boolean usable, String detail, Map<String, String> controls) {}
