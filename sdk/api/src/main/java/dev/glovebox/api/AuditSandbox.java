package dev.glovebox.api;

import org.jspecify.annotations.Nullable;

/** A sandbox as the audit trail knows it, also once it is removed. The parts are those of {@link SandboxInfo}. */
public record AuditSandbox(
        String id,
        @Nullable String name,
        @Nullable String parent,
        @Nullable String from) {}
