package dev.glovebox.isolation;

import java.nio.file.Path;

/** An engine that has begun to start before its capture exists. Exactly one of these methods must be called. */
public interface Standby {
    /** As {@link Backend#restore}. */
    Machine restore(Path capture);

    /** Ends the engine, and leaves nothing behind. */
    default void cancel() {}
}
