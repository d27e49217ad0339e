package dev.glovebox.client;

import dev.glovebox.api.SandboxState;
import java.time.Instant;
import java.util.Map;

/**
 * A running daemon.
 *
 * @param url where clients reach it
 * @param localUrl where programs on its own machine reach it without TLS
 * @param sandboxes how many are in each state
 * @param disk the bytes that each part of the home takes
 */
public record DaemonStatus(
        String url,
        String localUrl,
        long pid,
        String version,
        String home,
        Instant startedAt,
        Map<SandboxState, Integer> sandboxes,
        Map<String, Long> disk) {}
