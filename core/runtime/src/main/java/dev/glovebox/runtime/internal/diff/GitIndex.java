package dev.glovebox.runtime.internal.diff;

import com.google.common.io.ByteSource;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.function.Consumer;

/** Reads the names in git's index. JGit reads one only from a file, and allocates whatever its header claims. */
final class GitIndex {
    private static final int MAGIC = 0x44495243;
    private static final int STAT_BYTES = 40;
    private static final int EXTENDED = 0x4000;

    private GitIndex() {}

    /** A malformed index throws an EOFException or an IllegalArgumentException. */
    static void forEachName(ByteSource index, int hashBytes, Consumer<String> action) throws IOException {
        try (var in = new DataInputStream(index.openBufferedStream())) {
            int version = in.readInt() == MAGIC ? in.readInt() : 0;
            require(version >= 2 && version <= 4);
            var name = new StringBuilder();
            byte[] fixed = new byte[STAT_BYTES + hashBytes];
            for (long left = Integer.toUnsignedLong(in.readInt()); left > 0; left--) {
                in.readFully(fixed);
                int length = fixed.length + Short.BYTES;
                if ((in.readUnsignedShort() & EXTENDED) != 0) {
                    in.skipNBytes(Short.BYTES);
                    length += Short.BYTES;
                }
                // In version 4 a name starts with a part of the one before it.
                int kept = version == 4 ? name.length() - number(in) : 0;
                require(kept >= 0);
                name.setLength(kept);
                for (int c; (c = in.readUnsignedByte()) != 0; ) {
                    require(name.append((char) c).length() <= LayerTree.LONGEST_PATH);
                }
                in.skipNBytes(version == 4 ? 0 : 7 - (length + name.length()) % 8);
                action.accept(name.toString());
            }
        }
    }

    private static int number(DataInputStream in) throws IOException {
        int value = -1;
        int part;
        do {
            require(value <= LayerTree.LONGEST_PATH);
            part = in.readUnsignedByte();
            value = ((value + 1) << 7) | (part & 0x7f);
        } while (part >= 0x80);
        return value;
    }

    private static void require(boolean holds) {
        if (!holds) {
            throw new IllegalArgumentException("it is damaged");
        }
    }
}
