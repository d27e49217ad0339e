package dev.glovebox.runtime;

import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.SandboxState;
import dev.glovebox.runtime.diff.Layer;
import java.nio.file.Path;

/** Starts a paused sandbox in a fresh boot, with its files and without its memory. */
final class Reboot {
    private Reboot() {}

    /** False if it was running already. After a failure it is paused as before. */
    static boolean of(Parts parts, Box box, Principal caller) {
        return box.locked(() -> {
            SandboxRecord record = box.record;
            String saved = record.status().saved();
            if (record.state() == SandboxState.RUNNING) {
                return false;
            }
            if (saved == null) {
                throw box.notRunning();
            }
            Integer quota = Rules.of(parts.ledger(), record).limits().running();
            try (SnapshotStore.Held snapshot = parts.snapshots().hold(saved)) {
                parts.registry().within(box, SandboxState.RUNNING, quota, () -> boot(parts, box, caller, snapshot));
            }
            return true;
        });
    }

    private static void boot(Parts parts, Box box, Principal caller, SnapshotStore.Held snapshot) {
        parts.trail().record(caller, "sandbox.resume", box.id(), snapshot.id() + ", files only");
        Path layer = parts.layers().of(snapshot);
        Machines.Started started = parts.pool().take(box.record.shape(), Progress.NONE);
        SandboxRecord next =
                box.record.with(box.record.schedule().resumedAt(parts.clock().instant()));
        parts.lifecycle().run(box, next, started, null, live -> {
            Layer.apply(layer, live.guest.files(null, null));
            parts.deadlines().forget(box.id());
        });
    }
}
