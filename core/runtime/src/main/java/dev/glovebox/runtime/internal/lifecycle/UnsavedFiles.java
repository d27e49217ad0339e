package dev.glovebox.runtime.internal.lifecycle;

import dev.glovebox.channel.FileChanges;
import java.time.Duration;
import java.time.Instant;

/** What is known about the files that a sandbox would lose with its engine. Its recovery points are timed by this. */
public final class UnsavedFiles {
    private final Retries retries = new Retries();

    // Each is written whole. A race costs at most one needless question or capture.
    private volatile Finding finding;
    private volatile Duration lastFreeze = Duration.ZERO;
    private volatile boolean throwaway;

    /**
     * The guest's latest answer.
     *
     * @param savedAt the last moment at which the files were known to be saved
     * @param cpuTime the machine's total when the guest was asked
     * @param busy whether it had been computing until then
     */
    public record Finding(FileChanges changes, Instant savedAt, Instant askedAt, Duration cpuTime, boolean busy) {}

    UnsavedFiles(Instant now) {
        finding = new Finding(FileChanges.NONE, now, now, Duration.ZERO, false);
    }

    public Finding finding() {
        return finding;
    }

    /** Takes the guest's answer to a question of that moment. */
    public synchronized void note(FileChanges changes, Instant askedAt, Duration cpuTime, boolean busy) {
        finding = new Finding(changes, changes == FileChanges.NONE ? askedAt : finding.savedAt, askedAt, cpuTime, busy);
    }

    synchronized void markSaved(Instant at) {
        finding = new Finding(FileChanges.NONE, at, at, finding.cpuTime, false);
        retries.clear();
    }

    /** How long the last recovery point froze the guest. */
    public Duration lastFreeze() {
        return lastFreeze;
    }

    void setLastFreeze(Duration time) {
        lastFreeze = time;
    }

    public Retries retries() {
        return retries;
    }

    public boolean isThrowaway() {
        return throwaway;
    }

    public void setThrowaway(boolean value) {
        throwaway = value;
    }
}
