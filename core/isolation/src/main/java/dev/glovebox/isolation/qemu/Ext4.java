package dev.glovebox.isolation.qemu;

import static dev.glovebox.api.Sizes.MIB;

import com.google.common.util.concurrent.Striped;
import dev.glovebox.isolation.EngineAssets;
import dev.glovebox.isolation.jail.Jail;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.Lock;

/** Makes ext4 file systems in sparse files and replays their journals, with the engine's own tools in the jail. */
final class Ext4 {
    private static final int INODE_SIZE = 256;
    private static final int BLOCK = 4096;

    /** In the superblock's copy of the journal's inode: the block at which the journal begins. */
    private static final int JOURNAL_BLOCK_AT = 1024 + 0x120;

    /** In the journal's first block: where its log starts, or 0 if that is empty. */
    private static final int LOG_START_AT = 0x1c;

    private static final Duration DEADLINE = Duration.ofMinutes(5);
    private static final Striped<Lock> REPLAYING = Striped.lock(64);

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

    /**
     * Moves to its place what a writer that died left in a volume's journal, which a reader cannot do. The engine of a
     * writer that lives holds a lock, and its volume is left alone.
     */
    static void replayJournal(EngineAssets assets, Path volume) throws IOException {
        // Closing any of a file's channels gives up this process's lock on it.
        Lock alone = REPLAYING.get(volume);
        alone.lock();
        try (FileChannel file = FileChannel.open(volume, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            if (number(file, number(file, JOURNAL_BLOCK_AT) * BLOCK + LOG_START_AT) != 0 && file.tryLock() != null) {
                run(
                        Jail.of(assets.engine().path()).writable(volume, "/raw"),
                        "/usr/sbin/e2fsck -y -E journal_only /raw >&2; [ $? -lt 4 ]");
            }
        } finally {
            alone.unlock();
        }
    }

    private static long number(FileChannel file, long position) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(Integer.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        file.read(bytes, position);
        return Integer.toUnsignedLong(bytes.getInt(0));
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
