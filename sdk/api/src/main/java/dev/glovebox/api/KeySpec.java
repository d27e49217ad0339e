package dev.glovebox.api;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What a new key should be.
 *
 * @param name by default, its id
 * @param role by default, agent
 * @param policy the text of an agent's policy; with none, its sandboxes have no egress
 * @param expires how long it lasts; by default, until it is removed
 */
public record KeySpec(
        @Nullable String name,
        @Nullable Role role,
        @Nullable String policy,
        @Nullable Duration expires) {}
