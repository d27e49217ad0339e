package dev.glovebox.runtime.internal.timer;

import com.google.common.base.Ascii;
import dev.glovebox.api.SafeText;
import dev.glovebox.runtime.internal.access.RuntimeAudit;
import dev.glovebox.runtime.internal.lifecycle.GuestSession;
import dev.glovebox.runtime.internal.lifecycle.Retries;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import java.time.Clock;
import java.time.temporal.ChronoUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a save that nobody waits for, so that its failure must be shown in the sandbox's description and the trail. */
public record TimedSave(RuntimeAudit audit, Clock clock) {
    private static final Logger LOG = LoggerFactory.getLogger(TimedSave.class);
    private static final int LONGEST_CAUSE = 500;

    void attempt(SandboxEntry entry, String what, Retries retries, Runnable save) {
        GuestSession session = entry.session();
        try {
            save.run();
        } catch (RuntimeException e) {
            if (session == null || !session.equals(entry.session())) {
                LOG.debug("Sandbox {} stopped running during its {}", entry.id(), what, e);
                return;
            }
            String cause = Ascii.truncate(SafeText.line(String.valueOf(e.getMessage())), LONGEST_CAUSE, "...");
            retries.failed(
                    clock.instant(),
                    "The %s of %s failed: %s".formatted(what, clock.instant().truncatedTo(ChronoUnit.SECONDS), cause));
            LOG.warn("The {} of sandbox {} failed, and will be tried again", what, entry.id(), e);
            Scheduler.attempt(
                    () -> audit.record(RuntimeAudit.event(RuntimeAudit.DAEMON, "snapshot.fail", entry.id(), cause)
                            .detail("kind", what)));
        }
    }
}
