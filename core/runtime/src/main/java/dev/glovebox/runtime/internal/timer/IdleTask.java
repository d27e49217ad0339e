package dev.glovebox.runtime.internal.timer;

import dev.glovebox.channel.FileChanges;
import dev.glovebox.runtime.internal.access.RuntimeAudit;
import dev.glovebox.runtime.internal.lifecycle.Activity;
import dev.glovebox.runtime.internal.lifecycle.GuestSession;
import dev.glovebox.runtime.internal.lifecycle.Lifecycle;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import dev.glovebox.runtime.internal.lifecycle.Status;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Suspends the engine of a sandbox that nobody uses, and pauses the sandbox once its idle time has passed. */
public record IdleTask(Lifecycle lifecycle, Clock clock) implements SandboxTask {
    private static final Duration SAMPLE_EVERY = Duration.ofSeconds(2);
    private static final Duration UNUSED_AFTER = Duration.ofSeconds(1);

    @Override
    public @Nullable Runnable due(SandboxEntry entry, Instant now) {
        GuestSession session = entry.session();
        Activity activity = entry.activity();
        if (session == null || !isUnused(activity, session, now)) {
            return null;
        }
        if (idleTimeHasPassed(entry, now)) {
            return () -> entry.change(() -> pause(entry, session));
        }
        boolean wait = session.isSuspended() || activity.wasSampledAfter(now.minus(SAMPLE_EVERY));
        return wait ? null : () -> suspend(entry, session, now);
    }

    private static boolean isUnused(Activity activity, GuestSession session, Instant now) {
        return activity.isUnusedSince(now.minus(UNUSED_AFTER)) && !session.hasEgressConnections();
    }

    private static boolean idleTimeHasPassed(SandboxEntry entry, Instant now) {
        Duration idle = entry.record().schedule().idlePause();
        Activity activity = entry.activity();
        return idle != null && activity.isUnusedSince(now.minus(idle)) && !activity.wasBusyAfter(now.minus(idle));
    }

    private void pause(SandboxEntry entry, GuestSession session) {
        Instant now = clock.instant();
        if (idleTimeHasPassed(entry, now)
                && isUnused(entry.activity(), session, now)
                && !entry.activity().sample(session.usage().cpuTime())) {
            lifecycle.saves().pause(entry, RuntimeAudit.DAEMON, Status.PauseCause.IDLENESS);
        }
    }

    /** Suspends the engine if only the guest agent runs, which is first asked for unsaved files. The next call wakes it. */
    private void suspend(SandboxEntry entry, GuestSession session, Instant dueAt) {
        Duration cpuTime = session.usage().cpuTime();
        entry.activity().sample(cpuTime);
        if (!session.isIdle() || !lifecycle.runs().collect(entry)) {
            return;
        }
        Status status = entry.record().status();
        // Asked of a throwaway sandbox too, since it may be kept while it is suspended.
        FileChanges changes = lifecycle.saves().losesFilesWithEngine(entry)
                ? FileChanges.since(session.guest(), status.saved(), false)
                : FileChanges.NONE;
        entry.change(() -> {
            if (session.equals(entry.session())
                    && status.equals(entry.record().status())
                    && entry.activity().isUnusedSince(dueAt.minus(UNUSED_AFTER))) {
                entry.unsavedFiles().note(changes, dueAt, cpuTime, false);
                session.suspend();
            }
        });
    }
}
