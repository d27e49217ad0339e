package dev.glovebox.server.e2b.control;

import com.google.common.collect.Comparators;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxState;
import dev.glovebox.ledger.Keys;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.server.http.Failures;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** E2B's timeouts, as lifetimes. */
public record Timeouts(Keys keys, Clock clock) {
    static final Duration DEFAULT = Duration.ofMinutes(5);

    /** What was asked for. Otherwise the default, lowered to the key's limit. */
    Duration timeout(Principal caller, @Nullable Long seconds, Duration otherwise) {
        if (seconds == null) {
            return keys.ceiling(caller.id())
                    .map(policy -> policy.limits().lifetime())
                    .filter(limit -> limit.compareTo(otherwise) < 0)
                    .orElse(otherwise);
        }
        if (seconds < 0) {
            throw Failures.invalid("'timeout' is a number of seconds, and cannot be negative.");
        }
        return Duration.ofSeconds(Math.max(1, seconds));
    }

    /**
     * Resumes the sandbox if it is paused, and lets it live this long. One that runs is never cut short.
     *
     * @return whether it was resumed
     */
    boolean connect(Sandbox sandbox, Duration timeout, boolean keepMemory) {
        SandboxInfo info = sandbox.info();
        Instant end = info.expiresAt();
        // First, or the little that was left could end as it resumes. This also waits for a pause at expiry.
        if (end != null
                && (info.state() == SandboxState.PAUSED
                        || Duration.between(clock.instant(), end).compareTo(timeout) < 0)) {
            expireAfter(sandbox, timeout);
        }
        boolean reboot = !keepMemory || (E2bSettings.of(info).autoPauseFiles() && sandbox.pausedAtExpiry());
        return reboot ? sandbox.resumeFiles() : sandbox.resume();
    }

    /** Resumes a sandbox for traffic that has come for it. */
    public void wake(Sandbox sandbox) {
        Duration original = Duration.ofSeconds(E2bSettings.of(sandbox.info()).timeout());
        connect(sandbox, Comparators.max(original, DEFAULT), true);
    }

    /** Older clients send the default unasked, so that one gives way to the policy's limit. */
    private static void expireAfter(Sandbox sandbox, Duration timeout) {
        try {
            sandbox.expireAfter(timeout);
        } catch (GloveboxException e) {
            if (e.code() != ErrorCode.FORBIDDEN || !timeout.equals(DEFAULT)) {
                throw e;
            }
        }
    }
}
