package dev.glovebox.cli.git;

import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;

/** Measures what a pack unfolds to before git reads it, since git has no limit on that and a few bytes can ask for any size. */
final class PackMeter {
    private static final int SIGNATURE = 0x5041434b;
    private static final int OFFSET_DELTA = 6;
    private static final int REFERENCE_DELTA = 7;

    private final ByteBuffer pack;
    private final ArrivalLimits limits;
    private final Inflater inflater;
    private final ByteBuffer start = ByteBuffer.allocate(20);
    private final ByteBuffer rest = ByteBuffer.allocate(64 * 1024);
    private long total;

    private PackMeter(ByteBuffer pack, ArrivalLimits limits, Inflater inflater) {
        this.pack = pack;
        this.limits = limits;
        this.inflater = inflater;
    }

    static void check(Path file, int idBytes, ArrivalLimits limits) throws IOException {
        try (FileChannel channel = FileChannel.open(file);
                var inflater = new Inflater()) {
            new PackMeter(channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size()), limits, inflater)
                    .readAll(idBytes);
        } catch (DataFormatException | BufferUnderflowException e) {
            throw Errors.guestFailed("The sandbox sent a damaged pack.");
        }
    }

    private void readAll(int idBytes) throws DataFormatException {
        if (pack.getInt() != SIGNATURE || pack.getInt() != 2) {
            throw new DataFormatException();
        }
        long count = Integer.toUnsignedLong(pack.getInt());
        if (count > limits.objects()) {
            throw Errors.tooLarge("The work has more than %d objects.".formatted(limits.objects()));
        }
        for (long i = 0; i < count; i++) {
            int first = pack.get();
            int type = (first >> 4) & 7;
            long size = (first & 15) | (first < 0 ? number(pack) << 4 : 0);
            if (type == OFFSET_DELTA) {
                number(pack);
            } else if (type == REFERENCE_DELTA) {
                pack.get(new byte[idBytes]);
            }
            charge(size);
            inflate(size);
            if (type >= OFFSET_DELTA) {
                // A delta begins with the sizes of its base and of its result, and git holds it to both.
                number(start.flip());
                charge(number(start));
            }
        }
    }

    private void inflate(long size) throws DataFormatException {
        inflater.reset();
        inflater.setInput(pack);
        start.clear();
        while (!inflater.finished()) {
            int count = inflater.inflate(start.hasRemaining() ? start : rest.clear());
            if ((count == 0 && !inflater.finished()) || inflater.getBytesWritten() > size) {
                throw new DataFormatException();
            }
        }
    }

    private void charge(long size) {
        total += size;
        if (size > limits.objectBytes()) {
            throw Errors.tooLarge("The work has a file of more than " + Sizes.format(limits.objectBytes()) + ".");
        } else if (total > limits.contentBytes()) {
            throw Errors.tooLarge("The work unpacks to more than " + Sizes.format(limits.contentBytes()) + ".");
        }
    }

    /** Seven bits to a byte, the lowest first. */
    private static long number(ByteBuffer bytes) throws DataFormatException {
        long number = 0;
        for (int shift = 0; shift < 56; shift += 7) {
            int next = bytes.get();
            number |= (long) (next & 0x7f) << shift;
            if (next >= 0) {
                return number;
            }
        }
        throw new DataFormatException();
    }
}
