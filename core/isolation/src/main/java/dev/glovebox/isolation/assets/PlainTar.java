package dev.glovebox.isolation.assets;

import dev.glovebox.api.support.BlockInput;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.TimeUnit;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/**
 * A tar written anew as it is read, for mkfs.erofs, which hangs on a tar that was cut short, and keeps extended
 * attributes, with which gVisor cannot open a file. It would also let everyone write to a root that has no entry.
 */
final class PlainTar extends BlockInput {
    private static final long LAST_SECOND = 0xFFFF_FFFFL;

    private final TarEntries entries;
    private final ByteArrayOutputStream written = new ByteArrayOutputStream();
    private final TarArchiveOutputStream out = new TarArchiveOutputStream(written, "UTF-8");
    private final byte[] chunk = new byte[64 << 10];
    private InputStream ready = InputStream.nullInputStream();
    private InputStream content = InputStream.nullInputStream();
    private boolean finished;

    PlainTar(TarEntries entries) throws IOException {
        this.entries = entries;
        out.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
        out.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_POSIX);
        var root = new TarArchiveEntry("./");
        root.setModTime(0);
        out.putArchiveEntry(root);
    }

    @Override
    protected int readSome(byte[] bytes, int offset, int length) throws IOException {
        while (ready.available() == 0 && !finished) {
            try {
                advance();
            } catch (IOException e) {
                throw TarReader.invalid(String.valueOf(e.getMessage()));
            }
            ready = new ByteArrayInputStream(written.toByteArray());
            written.reset();
        }
        return ready.read(bytes, offset, length);
    }

    private void advance() throws IOException {
        int count = content.read(chunk);
        if (count >= 0) {
            out.write(chunk, 0, count);
            return;
        }
        out.closeArchiveEntry();
        TarArchiveEntry entry = entries.next();
        if (entry != null) {
            out.putArchiveEntry(plain(entry));
            content = entries.content();
        } else {
            out.finish();
            finished = true;
        }
    }

    private static TarArchiveEntry plain(TarArchiveEntry entry) {
        var plain =
                new TarArchiveEntry(entry.getName(), entry.isSparse() ? TarConstants.LF_NORMAL : entry.getLinkFlag());
        plain.setMode(entry.getMode());
        plain.setUserId(entry.getLongUserId());
        plain.setGroupId(entry.getLongGroupId());
        plain.setModTime(Math.clamp(entry.getLastModifiedTime().to(TimeUnit.SECONDS), 0, LAST_SECOND) * 1000);
        plain.setLinkName(entry.getLinkName());
        plain.setDevMajor(entry.getDevMajor());
        plain.setDevMinor(entry.getDevMinor());
        plain.setSize(entry.getRealSize());
        return plain;
    }
}
