package dev.glovebox.runtime.internal.lifecycle;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;

/** How a sandbox has been used lately. Its timers decide by this. */
public final class Activity {
    /** A sandbox that uses this share of a core is busy, even with no caller. */
    private static final double BUSY = 0.5;

    private final Clock clock;

    /** Calls to the guest that have not finished, attached commands and open connections included. */
    @GuardedBy("this")
    private int leases;

    @GuardedBy("this")
    private Instant usedAt;

    /** It only ever turns true, so it needs no lock. */
    private volatile boolean ranCommand;

    // Only the sandbox's timer tasks write these, and they run one at a time.
    private volatile Instant snapshottedAt;
    private volatile Instant sampledAt;
    private volatile Instant busyAt;
    private volatile Duration cpuTime = Duration.ZERO;

    Activity(Clock clock, boolean ranCommand) {
        this.clock = clock;
        this.ranCommand = ranCommand;
        usedAt = snapshottedAt = sampledAt = busyAt = clock.instant();
    }

    synchronized void leaseOpened() {
        leases++;
        markUsed();
    }

    synchronized void leaseClosed() {
        leases--;
        markUsed();
    }

    synchronized void markUsed() {
        usedAt = clock.instant();
    }

    public synchronized boolean isUnusedSince(Instant time) {
        return leases == 0 && !usedAt.isAfter(time);
    }

    public synchronized boolean hasCalls() {
        return leases > 0;
    }

    /** Whether a call has begun or ended since then. */
    public synchronized boolean wasUsedAfter(Instant time) {
        return usedAt.isAfter(time);
    }

    public void markCommandRun() {
        ranCommand = true;
    }

    public boolean ranCommand() {
        return ranCommand;
    }

    public void markSnapshotted(Instant at) {
        snapshottedAt = at;
    }

    public boolean wasSnapshottedAfter(Instant time) {
        return snapshottedAt.isAfter(time);
    }

    /** Notes the machine's total CPU time, and returns whether the sandbox was busy since the last sample. */
    public boolean sample(Duration total) {
        Instant now = clock.instant();
        boolean busy = isBusy(total.minus(cpuTime), Duration.between(sampledAt, now));
        cpuTime = total;
        sampledAt = now;
        if (busy) {
            busyAt = now;
        }
        return busy;
    }

    public static boolean isBusy(Duration used, Duration elapsed) {
        return used.toMillis() > BUSY * elapsed.toMillis();
    }

    /** Keeps CPU time that was not the guest's out of the next sample. */
    void discount(Duration used) {
        cpuTime = cpuTime.plus(used);
    }

    public boolean wasSampledAfter(Instant time) {
        return sampledAt.isAfter(time);
    }

    public boolean wasBusyAfter(Instant time) {
        return busyAt.isAfter(time);
    }
}
