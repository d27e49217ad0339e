package dev.glovebox.api;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A key, without its text.
 *
 * @param policy the text of an agent's policy
 */
public record KeyInfo(
        String id,
        String name,
        Role role,
        @Nullable String policy,
        Instant createdAt,
        @Nullable Instant expiresAt) {}
