package dev.glovebox.runtime.internal.image;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Sizes;
import dev.glovebox.runtime.internal.store.HostFiles;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.compress.utils.BoundedSeekableByteChannelInputStream;

/** Pieces of content, end to end in one file that has no name. Nothing that an image says becomes a path on the host. */
final class Spool implements Closeable {
    /** The most that an archive, a layer, or all layers unpacked may hold. */
    static final long LARGEST = 32 * Sizes.GIB;

    /** The disk space that must stay free for running sandboxes. */
    private static final long SPARE = 256 * Sizes.MIB;

    record Piece(long start, long size) {}

    private final Path folder;
    private final FileChannel file;
    private final byte[] chunk = new byte[128 << 10];
    private long end;
    private long roomUntil;

    Spool(Path folder) throws IOException {
        this.folder = folder;
        file = HostFiles.openTemporary(folder);
    }

    /** Takes exactly this many bytes. A size past the limit is refused before any is read. */
    Piece add(InputStream content, long size, String what) throws IOException {
        if (size > LARGEST - end) {
            throw pastLimit(what);
        } else if (end + size > roomUntil) {
            if (Files.getFileStore(folder).getUsableSpace() < size + SPARE) {
                throw new GloveboxException(
                        ErrorCode.DISK_FULL,
                        "The disk that holds %s has no room for the image. Free some space and try again."
                                .formatted(folder));
            }
            roomUntil = end + size + SPARE / 8;
        }
        var piece = new Piece(end, size);
        for (long left = size; left > 0; ) {
            int count = read(content, (int) Math.min(left, chunk.length), what);
            for (ByteBuffer bytes = ByteBuffer.wrap(chunk, 0, count); bytes.hasRemaining(); ) {
                end += file.write(bytes, end);
            }
            left -= count;
        }
        return piece;
    }

    private int read(InputStream content, int length, String what) {
        try {
            if (content.readNBytes(chunk, 0, length) == length) {
                return length;
            }
        } catch (IOException e) {
            throw Documents.invalid("%s was cut short or is damaged (%s)".formatted(what, e.getMessage()));
        }
        throw Documents.invalid(what + " was cut short");
    }

    static GloveboxException pastLimit(String what) {
        return Documents.tooLarge("with %s it unpacks past the limit of %s".formatted(what, Sizes.format(LARGEST)));
    }

    InputStream open(Piece piece) {
        return new BoundedSeekableByteChannelInputStream(piece.start(), piece.size(), file);
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
