package dev.glovebox.runtime;

import dev.glovebox.api.SandboxState;
import org.jspecify.annotations.Nullable;

/**
 * Where a sandbox is in its life. Every change goes through {@link #next}, which is the state machine.
 *
 * @param machine the id of its machine, while it runs
 * @param saved the snapshot that a paused or lost sandbox resumes from
 * @param lostBecause what ended a lost sandbox
 */
record Status(
        SandboxState state,
        @Nullable String machine,
        @Nullable String saved,
        @Nullable PauseCause pausedBy,
        @Nullable String lostBecause) {

    /** Why a sandbox was paused. */
    enum PauseCause {
        REQUEST("paused on request"),
        FILES_ONLY("paused on request, to resume in a fresh boot"),
        IDLENESS("paused for being idle"),
        EXPIRY("its lifetime ended"),
        SHUTDOWN("the daemon was stopped");

        private final String reason;

        PauseCause(String reason) {
            this.reason = reason;
        }
    }

    static Status starting(@Nullable String snapshot) {
        return new Status(SandboxState.STARTING, null, snapshot, null, null);
    }

    Status running(String newMachine, @Nullable String snapshot) {
        return next(new Status(SandboxState.RUNNING, newMachine, snapshot, null, null));
    }

    Status paused(String snapshot, PauseCause cause) {
        return next(new Status(SandboxState.PAUSED, null, snapshot, cause, null));
    }

    Status lost(String cause) {
        return next(new Status(SandboxState.LOST, null, saved, null, cause));
    }

    Status removing() {
        return next(new Status(SandboxState.REMOVING, null, saved, null, null));
    }

    @Nullable
    String reason() {
        return pausedBy == null ? lostBecause : pausedBy.reason;
    }

    private Status next(Status wanted) {
        boolean allowed = switch (wanted.state) {
            case STARTING -> false;
            case RUNNING, REMOVING -> state != SandboxState.REMOVING;
            case PAUSED -> state != SandboxState.STARTING && state != SandboxState.REMOVING;
            case LOST -> state == SandboxState.RUNNING;
        };
        if (!allowed) {
            throw new IllegalStateException("A sandbox cannot go from " + state + " to " + wanted.state);
        }
        return wanted;
    }
}
