package dev.glovebox.runtime.internal.timer;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.Errors;
import dev.glovebox.channel.Guest;
import dev.glovebox.runtime.internal.lifecycle.Deadlines;
import dev.glovebox.runtime.internal.lifecycle.GuestSession;
import dev.glovebox.runtime.internal.lifecycle.Lifecycle;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Kills commands that are past their deadline, and stores the deadlines that are only in memory. */
public record DeadlineTask(Lifecycle lifecycle, Deadlines deadlines, Clock clock) implements SandboxTask {
    /**
     * How long a guest may take to end a command that is past its deadline, before the whole sandbox is ended. It is as
     * long as the wait for any answer, since an honest guest is slow too when its CPUs are crowded.
     */
    private static final Duration KILL_GRACE = Duration.ofMinutes(3);

    private static final int SIGKILL = 9;

    @Override
    public @Nullable Runnable due(SandboxEntry entry, Instant now) {
        GuestSession session = entry.session();
        return session != null && deadlines.needAttention(entry.id()) ? () -> enforce(entry, session) : null;
    }

    @Override
    public boolean isUrgent() {
        return true;
    }

    private void enforce(SandboxEntry entry, GuestSession session) {
        for (Deadlines.Deadline deadline : deadlines.due(entry.id())) {
            entry.change(() -> {
                if (session.equals(entry.session())) {
                    session.wake();
                    try {
                        kill(session.guest(), deadline);
                    } catch (GloveboxException e) {
                        lifecycle.sessions().lose(entry, session, "a command outlived its deadline: " + e.getMessage());
                    }
                }
            });
        }
        deadlines.store(entry.id());
    }

    private void kill(Guest guest, Deadlines.Deadline deadline) {
        if (!isRunning(guest, deadline.pid())) {
            deadlines.cancel(deadline.sandbox(), deadline.pid());
        } else if (deadlines.pass(deadline)) {
            Instant giveUp = clock.instant().plus(KILL_GRACE);
            guest.signal(deadline.pid(), SIGKILL);
            while (isRunning(guest, deadline.pid())) {
                if (clock.instant().isAfter(giveUp)) {
                    throw Errors.guestFailed("the guest did not end it");
                }
                Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(20));
            }
            Scheduler.attempt(() -> deadlines.storePassed(deadline));
        }
    }

    private static boolean isRunning(Guest guest, int pid) {
        return guest.processes().stream().anyMatch(process -> process.pid() == pid && process.exit() == null);
    }
}
