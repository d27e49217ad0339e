package dev.glovebox.isolation.assets;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/** Finds accidental damage in the files that engines run from. */
public final class Checksums {
    /** The kernel copies straight into a direct buffer. A heap buffer would cost a second copy. */
    private static final int BUFFER = 256 * 1024;

    private Checksums() {}

    public static long crc32c(Path file) throws IOException {
        CRC32C crc = new CRC32C();
        try (FileChannel channel = FileChannel.open(file);
                Arena arena = Arena.ofConfined()) {
            ByteBuffer buffer = arena.allocate(BUFFER).asByteBuffer();
            while (channel.read(buffer.clear()) >= 0) {
                crc.update(buffer.flip());
            }
        }
        return crc.getValue();
    }
}
