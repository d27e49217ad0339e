package dev.glovebox.runtime;

import com.google.common.util.concurrent.Striped;
import java.io.BufferedOutputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.concurrent.locks.Lock;

/** Each snapshot's changed files as an OCI layer, read out of it once and kept beside it. */
final class Layers {
    private static final String LAYER = "changes.tar";

    private final Machines machines;
    private final Striped<Lock> locks = Striped.lock(64);

    Layers(Machines machines) {
        this.machines = machines;
    }

    Path of(SnapshotStore.Held snapshot) {
        Path layer = snapshot.folder().resolve(LAYER);
        Path partial = snapshot.folder().resolve(LAYER + ".partial");
        Lock lock = locks.get(snapshot.id());
        lock.lock();
        try {
            if (Files.exists(layer)) {
                return layer;
            }
            Shape shape = snapshot.verify().shape();
            return Disk.attempt("read the files of snapshot " + snapshot.id(), () -> {
                try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(partial))) {
                    machines.exportChanges(shape, snapshot.capture(), out);
                }
                Disk.sync(partial);
                return Files.move(partial, layer, StandardCopyOption.ATOMIC_MOVE);
            });
        } finally {
            Disk.delete(partial);
            lock.unlock();
        }
    }
}
