package dev.glovebox.api;

import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One entry of the audit trail. Its text may come from a guest: show it through {@link SafeText}.
 *
 * @param seq its place in the trail, from 1
 * @param action such as {@code sandbox.create} or {@code egress.request}
 * @param key the name of the key that acted, or that owns the sandbox
 * @param subject what was acted on: a command, a path, or a method and URL
 * @param policy the digest of the policy in force
 * @param approver the name of the key that decided
 * @param hash its link in the chain
 */
public record AuditRecord(
        long seq,
        Instant time,
        String action,
        @Nullable String key,
        @Nullable String sandbox,
        String subject,
        @Nullable Decision verdict,
        @Nullable String rule,
        @Nullable String policy,
        @Nullable String approver,
        Map<String, String> details,
        String hash) {}
