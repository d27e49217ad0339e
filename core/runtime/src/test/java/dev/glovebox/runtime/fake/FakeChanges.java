package dev.glovebox.runtime.fake;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Tells whether a {@link FakeGuest}'s files have changed since the capture that the host last named. */
final class FakeChanges {
    private final FakeFiles files;
    private String mark;
    private boolean outdated;
    private @Nullable Map<String, FakeFiles.Node> watched;

    FakeChanges(FakeFiles files, String mark) {
        this.files = files;
        this.mark = mark;
    }

    /** What a session's start writes is no change. */
    synchronized void ignoring(Runnable setup) {
        outdated |= watched != null && !files.copyWithoutVolumes().equals(watched);
        setup.run();
        watched = files.copyWithoutVolumes();
    }

    synchronized void mark(String capture) {
        mark = capture;
        outdated = false;
        watched = files.copyWithoutVolumes();
    }

    synchronized String currentMark() {
        return mark;
    }

    synchronized AgentRecord report(String since, boolean renew) {
        boolean lately = !files.copyWithoutVolumes().equals(watched);
        outdated |= lately;
        if (renew) {
            watched = files.copyWithoutVolumes();
        }
        return AgentRecord.ok().flag(outdated || !since.equals(mark)).flag(lately);
    }
}
