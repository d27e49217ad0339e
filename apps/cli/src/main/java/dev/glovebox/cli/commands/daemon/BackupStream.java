package dev.glovebox.cli.commands.daemon;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Locale;
import java.util.zip.CRC32C;

/**
 * A backup's bytes: a tar archive, and after it one block with the archive's length and CRC-32C. So the checksum covers
 * names, owners and the set of entries as well as content. Tar itself ignores what follows an archive's end.
 */
final class BackupStream {
    private static final int BLOCK = 512;
    private static final int BUFFER = 256 * 1024;
    private static final String MAGIC = "glovebox-checksum ";

    enum Check {
        MATCHES,
        DIFFERS,
        ABSENT
    }

    private BackupStream() {}

    /** Copies the archive, and returns the block to put after it once tar has succeeded. */
    static byte[] write(InputStream tar, OutputStream backup) throws IOException {
        CRC32C crc = new CRC32C();
        long length = 0;
        byte[] buffer = new byte[BUFFER];
        for (int read = tar.read(buffer); read >= 0; read = tar.read(buffer)) {
            crc.update(buffer, 0, read);
            backup.write(buffer, 0, read);
            length += read;
        }
        return lastBlock(length, crc);
    }

    /** Reads all of a backup, and passes it on for as long as tar takes it. */
    static Check read(InputStream backup, OutputStream tar) throws IOException {
        CRC32C crc = new CRC32C();
        long length = 0;
        byte[] buffer = new byte[BLOCK + BUFFER];
        int held = 0;
        boolean taken = true;
        for (int read; (read = backup.read(buffer, held, BUFFER)) >= 0; ) {
            try {
                if (taken) {
                    tar.write(buffer, held, read);
                    tar.flush();
                }
            } catch (IOException _) {
                taken = false; // Tar has met the archive's end, or has failed, which its exit code tells.
            }
            int summed = Math.max(0, held + read - BLOCK);
            crc.update(buffer, 0, summed);
            length += summed;
            held += read - summed;
            System.arraycopy(buffer, summed, buffer, 0, held);
        }
        if (Arrays.equals(Arrays.copyOf(buffer, held), lastBlock(length, crc))) {
            return Check.MATCHES;
        }
        return new String(buffer, 0, held, StandardCharsets.US_ASCII).startsWith(MAGIC) ? Check.DIFFERS : Check.ABSENT;
    }

    private static byte[] lastBlock(long length, CRC32C crc) {
        String line = String.format(Locale.ROOT, "%s1 %d crc32c %08x\n", MAGIC, length, crc.getValue());
        return Arrays.copyOf(line.getBytes(StandardCharsets.US_ASCII), BLOCK);
    }
}
