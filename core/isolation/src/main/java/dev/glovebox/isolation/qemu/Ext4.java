package dev.glovebox.isolation.qemu;

import static dev.glovebox.api.Sizes.MIB;

import dev.glovebox.isolation.EngineAssets;
import dev.glovebox.isolation.jail.Jail;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** Makes empty ext4 file systems in sparse files, with the engine's own tools in the jail. */
final class Ext4 {
    private static final int INODE_SIZE = 256;
    private static final Duration DEADLINE = Duration.ofMinutes(5);

    private Ext4() {}

    /** A raw disk with no files, whose root anyone may write to. */
    static void volume(EngineAssets assets, Path file, long capacity) throws IOException {
        String script =
                format(file, capacity) + ",root_perms=0777 /raw && /usr/sbin/debugfs -w -R 'rmdir lost+found' /raw";
        run(Jail.of(assets.engine().path()).writable(file, "/raw"), script);
    }

    /** A machine's disk as a qcow2 layer, and an empty layer to go over it. */
    static void disk(EngineAssets assets, Path layer, Path blank, long capacity) throws IOException {
        Path raw = layer.resolveSibling("raw");
        String script = format(raw, capacity) + " /raw && /usr/bin/qemu-img convert -f raw -O qcow2 /raw /layer"
                + " && /usr/bin/qemu-img create -q -f qcow2 /blank " + Files.size(raw);
        run(
                Jail.of(assets.engine().path())
                        .writable(raw, "/raw")
                        .writable(Files.createFile(layer), "/layer")
                        .writable(Files.createFile(blank), "/blank"),
                script);
        Files.delete(raw);
    }

    /** Makes a file with room for this much data beside the metadata. The command ends in its extended options. */
    private static String format(Path file, long capacity) throws IOException {
        long inodes = Math.max(32_768, capacity / 16_384);
        long journal = Math.clamp(capacity / 128 / MIB, 4, 128);
        try (RandomAccessFile disk = new RandomAccessFile(Files.createFile(file).toFile(), "rw")) {
            disk.setLength((Math.ceilDiv(capacity + inodes * INODE_SIZE, MIB) + journal + 2) * MIB);
        }
        return "/usr/sbin/mke2fs -qF -t ext4 -b 4096 -m 0 -O ^resize_inode -I %d -N %d -J size=%d -E assume_storage_prezeroed=1"
                .formatted(INODE_SIZE, inodes, journal);
    }

    private static void run(Jail jail, String script) {
        jail.run(List.of("/usr/bin/dash", "-c", script), DEADLINE);
    }
}
