package dev.glovebox.runtime;

import dev.glovebox.egress.proxy.Egress;
import dev.glovebox.ledger.Ledger;
import java.time.Clock;

/** The runtime's inner services, wired once, for the classes that use most of them. */
record Parts(
        Registry registry,
        Lifecycle lifecycle,
        Captures captures,
        Machines machines,
        Pool pool,
        Levels levels,
        Images images,
        SnapshotStore snapshots,
        Layers layers,
        VolumeService volumes,
        Deadlines deadlines,
        Ledger ledger,
        Egress egress,
        Scratch scratch,
        Trail trail,
        Clock clock) {}
