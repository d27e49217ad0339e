package dev.glovebox.cli.archive;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.terminal.Output;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.io.input.ProxyInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Unpacks a tar stream that a guest made. It writes only at and below the path that it is given, never through a link,
 * and makes only folders, files and links. A file is replaced in one step, so a failure leaves the old one whole.
 */
public final class TarUnpacker {
    /** The most header bytes between two files' data. Unbounded, a header could fill this process's memory. */
    private static final long LONGEST_HEADERS = 256 * 1024;

    private static final int CHUNK = 64 * 1024;

    private record Finish(Path folder, int mode, FileTime time) {}

    private final Metered stream;
    private final TarArchiveInputStream tar;
    private final long mostBytes;
    private final int mostEntries;
    private final String draftName = ".glovebox-" + Ids.next();
    private final Set<Path> files = new HashSet<>();
    private final Deque<Finish> unfinished = new ArrayDeque<>();
    private final byte[] chunk = new byte[CHUNK];
    private long bytes;
    private int entries;

    public TarUnpacker(InputStream tar, long mostBytes, int mostEntries) {
        this.stream = new Metered(tar);
        this.tar = new TarArchiveInputStream(stream, UTF_8.name());
        this.mostBytes = mostBytes;
        this.mostEntries = mostEntries;
    }

    /** The first entry becomes the target, whatever the guest calls it. The others must lie inside it. */
    public void unpackAs(Path target) throws IOException {
        TarArchiveEntry first = next();
        if (first == null) {
            throw refused("it is empty");
        }
        Files.createDirectories(Objects.requireNonNullElse(target.getParent(), target));
        unpack(first, target, names(first.getName()));
    }

    /** Every entry goes into the folder. */
    public void unpackInto(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            Files.createDirectories(folder);
        }
        unpack(next(), folder.toRealPath(), List.of());
    }

    private void unpack(@Nullable TarArchiveEntry first, Path root, List<String> top) throws IOException {
        for (TarArchiveEntry entry = first; entry != null; entry = next()) {
            Path path = place(root, top, entry.getName());
            if (entry.isDirectory()) {
                if (makeFolder(path)) {
                    unfinished.push(new Finish(path, entry.getMode(), entry.getLastModifiedTime()));
                }
            } else if (entry.isCharacterDevice() || entry.isBlockDevice() || entry.isFIFO()) {
                Output.note("Left out " + SafeText.line(entry.getName()) + ", which is a device or a pipe.");
            } else {
                replace(path, entry, entry.isLink() ? place(root, top, entry.getLinkName()) : null);
            }
        }
        // An error that the daemon has after the last entry shows only at the stream's end.
        stream.transferTo(OutputStream.nullOutputStream());
        for (Finish it : unfinished) {
            stamp(it.folder, it.mode, it.time);
        }
    }

    private @Nullable TarArchiveEntry next() throws IOException {
        stream.left = LONGEST_HEADERS;
        TarArchiveEntry entry = tar.getNextEntry();
        if (entry != null && ++entries > mostEntries) {
            throw Errors.tooLarge("There are more than %d files. Copy fewer at a time.".formatted(mostEntries));
        }
        return entry;
    }

    /** Returns an entry's path, after making sure that each of its parents is a real folder and not a link. */
    private Path place(Path root, List<String> top, String name) throws IOException {
        List<String> names = names(name);
        if (names.size() < top.size() || !names.subList(0, top.size()).equals(top)) {
            throw refused("'" + name + "' is not part of what was asked for");
        }
        Path path = root;
        for (String step : names.subList(top.size(), names.size())) {
            makeFolder(path);
            path = child(path, step);
        }
        return path;
    }

    private static List<String> names(String name) {
        List<String> names = Arrays.stream(name.split("/", -1))
                .filter(step -> !step.isEmpty() && !step.equals("."))
                .toList();
        if (name.startsWith("/") || names.contains("..")) {
            throw refused("'" + name + "' leads outside the destination");
        }
        return names;
    }

    /** Some systems read more into a name than Linux does, such as a drive or a backslash. */
    private static Path child(Path folder, String name) {
        try {
            Path child = folder.resolve(name);
            if (folder.equals(child.getParent())) {
                return child;
            }
        } catch (InvalidPathException e) {
            // Refused below.
        }
        throw refused("'" + name + "' cannot be a file's name here");
    }

    /** Returns false if the folder already existed. */
    private static boolean makeFolder(Path path) throws IOException {
        if (Files.isDirectory(path, NOFOLLOW_LINKS)) {
            return false;
        } else if (Files.exists(path, NOFOLLOW_LINKS)) {
            throw refused(path + " is a " + (Files.isSymbolicLink(path) ? "link" : "file") + ", not a folder");
        }
        Files.createDirectory(path);
        return true;
    }

    private void replace(Path path, TarArchiveEntry entry, @Nullable Path original) throws IOException {
        if (Files.isDirectory(path, NOFOLLOW_LINKS)) {
            throw refused(path + " is a folder, and a file would replace it");
        } else if (Files.exists(path, NOFOLLOW_LINKS)
                && !Files.isRegularFile(path, NOFOLLOW_LINKS)
                && !Files.isSymbolicLink(path)) {
            throw refused(path + " is a device or a pipe, and a file would replace it");
        }
        Path draft = path.resolveSibling(draftName);
        try {
            if (entry.isSymbolicLink()) {
                Files.createSymbolicLink(draft, Path.of(entry.getLinkName()));
            } else if (original == null) {
                write(draft);
                stamp(draft, entry.getMode(), entry.getLastModifiedTime());
            } else if (files.contains(original) && Files.isRegularFile(original, NOFOLLOW_LINKS)) {
                Files.createLink(draft, original);
            } else {
                throw refused("'" + entry.getName() + "' is a hard link to a file that is not part of it");
            }
            Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
            files.add(path);
        } catch (InvalidPathException e) {
            throw refused("the link '" + entry.getName() + "' holds no path");
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    private void write(Path draft) throws IOException {
        stream.left = Long.MAX_VALUE;
        try (OutputStream out = Files.newOutputStream(draft, StandardOpenOption.CREATE_NEW)) {
            for (int count = tar.read(chunk); count >= 0; count = tar.read(chunk)) {
                bytes += count;
                if (bytes > mostBytes) {
                    throw Errors.tooLarge("There is more than %s to unpack. Raise --max-size if that is expected."
                            .formatted(Sizes.format(mostBytes)));
                }
                out.write(chunk, 0, count);
            }
        }
    }

    private static void stamp(Path path, int mode, FileTime time) throws IOException {
        Files.setLastModifiedTime(path, time);
        if (TarPacker.hasModes(path)) {
            Files.setAttribute(path, "unix:mode", mode & TarPacker.PERMISSION_BITS);
        }
    }

    private static GloveboxException refused(String why) {
        return Errors.invalid("The copy was stopped, because " + SafeText.line(why) + ".");
    }

    /** Throws once more than {@code left} bytes have been read. */
    private static final class Metered extends ProxyInputStream {
        long left;

        Metered(InputStream in) {
            super(in);
        }

        @Override
        protected void afterRead(int count) {
            left -= Math.max(count, 0);
            if (left < 0) {
                throw refused("its headers are longer than " + Sizes.format(LONGEST_HEADERS));
            }
        }

        @Override
        public long skip(long count) throws IOException {
            return readNBytes((int) Math.min(count, CHUNK)).length;
        }
    }
}
