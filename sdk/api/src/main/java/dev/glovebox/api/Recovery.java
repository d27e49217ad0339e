package dev.glovebox.api;

import java.time.Instant;
import java.time.temporal.ChronoUnit;

/**
 * What comes back of a lost sandbox.
 *
 * @param filesFrom the moment that its files are from. Later changes to them are gone, except in volumes.
 * @param processes whether the processes of that moment come too. Until the sandbox is resumed, this says only that
 *     they were saved: if the host cannot restore them, it boots afresh with the files.
 */
public record Recovery(Instant filesFrom, boolean processes) {
    /** Such as "its files as of 2030-01-31T12:00:00Z, without its processes". */
    public String describe() {
        return (processes ? "its files and processes as of %s" : "its files as of %s, without its processes")
                .formatted(filesFrom.truncatedTo(ChronoUnit.SECONDS));
    }
}
