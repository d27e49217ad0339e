package dev.glovebox.runtime;

import dev.glovebox.api.Principal;
import dev.glovebox.api.SnapshotInfo;
import java.util.List;

/** The snapshots of one home. An agent sees only its own. */
public interface Snapshots {
    /** Oldest first. */
    List<SnapshotInfo> list(Principal caller);

    SnapshotInfo get(Principal caller, String idOrName);

    void remove(Principal caller, String idOrName);
}
