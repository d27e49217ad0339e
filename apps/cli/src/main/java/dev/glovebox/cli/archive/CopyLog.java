package dev.glovebox.cli.archive;

import dev.glovebox.api.Sizes;
import dev.glovebox.client.wire.Home;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;

/** The stored part of a {@link CopyRecord}: one file for a sandbox or a volume, to which each copy adds. */
public record CopyLog(Path folder, String name) {
    static final int MOST_LOGS = 1000;
    static final long MOST_BYTES = 64 * Sizes.MIB;

    private static final int FORMAT = 1;
    private static final int ENTRY_BYTES = 3 * Long.BYTES;

    /** The sandbox that this one is a fork of, or an empty name, and the time of that state in milliseconds. */
    public record Origin(String parent, long millis) {
        public static final Origin NONE = new Origin("", 0);
    }

    /** At this time, the host's file with this hash of its path was the same as a guest's. */
    record Entry(long millis, long path, long fingerprint) {}

    /** Empty if there is no log that this release can read. */
    public Optional<Origin> origin() {
        try (DataInputStream in = open()) {
            return Optional.of(readHeader(in));
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    /** The entries up to a time, as far as they can be read. A file without an entry is judged by its age. */
    List<Entry> entriesUntil(long millis) {
        List<Entry> entries = new ArrayList<>();
        try (DataInputStream in = open()) {
            var _ = readHeader(in);
            ByteBuffer rest = ByteBuffer.wrap(in.readAllBytes());
            while (rest.remaining() >= ENTRY_BYTES) {
                entries.add(new Entry(rest.getLong(), rest.getLong(), rest.getLong()));
            }
        } catch (IOException e) {
            return List.of();
        }
        entries.removeIf(entry -> entry.millis > millis);
        return entries;
    }

    /** Makes the log with this origin if it is missing. */
    void append(Origin origin, List<Entry> entries) throws IOException {
        Home.create(Objects.requireNonNull(folder.getParent()));
        Home.create(folder);
        var bytes = new ByteArrayOutputStream();
        var out = new DataOutputStream(bytes);
        try (FileChannel file = FileChannel.open(
                folder.resolve(name), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            var _ = file.lock();
            long end = endOfWholeEntries(file);
            if (end == 0 || end + (long) entries.size() * ENTRY_BYTES > MOST_BYTES) {
                end = 0;
                out.writeInt(FORMAT);
                out.writeUTF(origin.parent);
                out.writeLong(origin.millis);
            }
            for (Entry entry : entries) {
                out.writeLong(entry.millis);
                out.writeLong(entry.path);
                out.writeLong(entry.fingerprint);
            }
            bytes.writeTo(Channels.newOutputStream(file.truncate(end).position(end)));
        }
        prune();
    }

    private static long endOfWholeEntries(FileChannel file) throws IOException {
        try {
            var _ = readHeader(new DataInputStream(Channels.newInputStream(file)));
            return file.size() - (file.size() - file.position()) % ENTRY_BYTES;
        } catch (EOFException e) {
            return 0;
        }
    }

    private DataInputStream open() throws IOException {
        return new DataInputStream(new BufferedInputStream(Files.newInputStream(folder.resolve(name))));
    }

    private static Origin readHeader(DataInputStream in) throws IOException {
        if (in.readInt() != FORMAT) {
            throw new IOException("its format is that of a later release");
        }
        return new Origin(in.readUTF(), in.readLong());
    }

    /** Nothing tells this machine that a sandbox has gone, so the logs that have waited longest make room. */
    private void prune() throws IOException {
        var newestFirst = new TreeMap<Long, List<File>>();
        Arrays.stream(Objects.requireNonNullElse(folder.toFile().listFiles(), new File[0]))
                .forEach(log -> newestFirst
                        .computeIfAbsent(-log.lastModified(), _ -> new ArrayList<>())
                        .add(log));
        long bytes = 0;
        int count = 0;
        for (File log : newestFirst.values().stream().flatMap(List::stream).toList()) {
            bytes += log.length();
            if ((++count > MOST_LOGS || bytes > MOST_BYTES) && !log.getName().equals(name)) {
                Files.deleteIfExists(log.toPath());
            }
        }
    }
}
