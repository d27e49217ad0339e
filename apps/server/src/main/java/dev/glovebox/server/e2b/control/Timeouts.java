package dev.glovebox.server.e2b.control;

import com.google.common.collect.Comparators;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxState;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.Keys;
import dev.glovebox.runtime.Sandbox;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Translates E2B's timeouts into sandboxes' lifetimes. */
public record Timeouts(Keys keys, Clock clock) {
    static final Duration DEFAULT = Duration.ofMinutes(5);

    /** The requested timeout. With none, the default, lowered to the lifetime that the key's policy allows. */
    Duration timeout(Principal caller, @Nullable Long seconds, Duration otherwise) {
        if (seconds == null) {
            return keys.ceiling(caller.id())
                    .map(policy -> policy.limits().lifetime())
                    .filter(limit -> limit.compareTo(otherwise) < 0)
                    .orElse(otherwise);
        }
        if (seconds < 0) {
            throw Errors.invalid("'timeout' is a number of seconds, and cannot be negative.");
        }
        return Duration.ofSeconds(Math.max(1, seconds));
    }

    /**
     * Resumes the sandbox if it is paused, and sets its lifetime. A running sandbox's lifetime is never shortened.
     *
     * @return whether the sandbox was resumed
     */
    boolean connect(Sandbox sandbox, Duration timeout, boolean keepMemory) {
        SandboxInfo info = sandbox.info();
        Instant end = info.expiresAt();
        // Extend first, or a short remainder could run out during the resume. This also waits for a pause at expiry.
        if (end != null
                && (SandboxViews.state(info) == SandboxState.PAUSED
                        || Duration.between(clock.instant(), end).compareTo(timeout) < 0)) {
            expireAfter(sandbox, timeout);
        }
        boolean reboot = !keepMemory || (E2bSettings.of(info).autoPauseFiles() && sandbox.pausedAtExpiry());
        return reboot ? sandbox.resumeFiles() : sandbox.resume();
    }

    /** Resumes a paused sandbox because a request for it has arrived. */
    public void wake(Sandbox sandbox) {
        Duration original = Duration.ofSeconds(E2bSettings.of(sandbox.info()).timeout());
        connect(sandbox, Comparators.max(original, DEFAULT), true);
    }

    /** Older clients send the default timeout unasked, so a policy's refusal of that value is ignored. */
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
