package dev.glovebox.runtime;

import dev.glovebox.api.Principal;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.runtime.internal.access.Ownership;
import dev.glovebox.runtime.internal.snapshot.SnapshotRecord;
import dev.glovebox.runtime.internal.snapshot.SnapshotStore;
import java.util.List;

/** Shows each caller the snapshots that it may see. */
record SnapshotService(SnapshotStore store) implements Snapshots {
    @Override
    public List<SnapshotInfo> list(Principal caller) {
        Ownership.requireUser(caller);
        return store.listedTo(caller).stream().map(SnapshotRecord::info).toList();
    }

    @Override
    public SnapshotInfo get(Principal caller, String idOrName) {
        return store.find(caller, idOrName).info();
    }

    @Override
    public void remove(Principal caller, String idOrName) {
        store.remove(caller, idOrName);
    }
}
