package dev.glovebox.runtime.internal.snapshot;

import com.google.common.util.concurrent.Striped;
import dev.glovebox.api.Principal;
import dev.glovebox.isolation.assets.Checksums;
import dev.glovebox.ledger.budget.Budget;
import dev.glovebox.ledger.budget.Budgets;
import dev.glovebox.runtime.internal.machine.MachineFactory;
import dev.glovebox.runtime.internal.store.HostFiles;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.concurrent.locks.Lock;

/** The changed files of snapshots as OCI layers, each kept in its snapshot's folder. */
public final class SnapshotLayers {
    private final MachineFactory machines;
    private final Budgets budgets;
    private final Striped<Lock> locks = Striped.lock(64);

    SnapshotLayers(Path root, MachineFactory machines, Budgets budgets) {
        this.machines = machines;
        this.budgets = budgets;
    }

    /** Keeps a layer's file until it is closed. Reading it draws on the budget. */
    public record Use(Path path, Budget budget) implements AutoCloseable {
        @Override
        public void close() {}
    }

    /** A layer that is damaged is exported again. */
    Use open(SnapshotStore.Held snapshot, Principal caller) {
        Budget budget = budgets.of(caller);
        if (Files.exists(snapshot.capture().resolve(SnapshotStore.LAYER))) {
            return new Use(snapshot.wholeCapture().resolve(SnapshotStore.LAYER), budget);
        }
        Path layer = snapshot.folder().resolve("changes.tar");
        Path partial = snapshot.folder().resolve("changes.tar.partial");
        Path checksum = snapshot.folder().resolve("changes.crc32c");
        Lock lock = locks.get(snapshot.id());
        lock.lock();
        try {
            if (!matches(layer, checksum)) {
                Path capture = snapshot.wholeCapture();
                HostFiles.run("read the files of snapshot " + snapshot.id(), () -> {
                    try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(partial))) {
                        machines.exportChanges(snapshot.record().shape(), capture, out);
                    }
                    // Neither file needs a sync: what a power cut spoils fails the checksum.
                    Files.writeString(checksum, Long.toString(Checksums.crc32c(partial)));
                    Files.move(partial, layer, StandardCopyOption.ATOMIC_MOVE);
                });
            }
            return new Use(layer, budget);
        } finally {
            HostFiles.delete(partial);
            lock.unlock();
        }
    }

    /** For a snapshot whose folder is being deleted. */
    void forget(String id) {}

    private static boolean matches(Path file, Path checksum) {
        try {
            return Files.readString(checksum).equals(Long.toString(Checksums.crc32c(file)));
        } catch (IOException _) {
            return false;
        }
    }
}
