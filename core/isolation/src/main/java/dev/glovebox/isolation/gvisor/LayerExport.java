package dev.glovebox.isolation.gvisor;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.isolation.HeapMeter;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/**
 * Writes the upper directory of a captured guest's overlay as an OCI layer. It reads the capture as data. A restored
 * copy would not do: its processes run from the first instant, and could undo a change before it is seen.
 */
final class LayerExport {
    private static final int MOST_ENTRIES = 250_000;
    private static final int LONGEST_PATH = 4095;
    /** A header must fit into one message to the guest agent. */
    private static final int LONGEST_ATTRIBUTES = 48 << 10;

    private static final String WHITEOUT = ".wh.";
    private static final String TMPFS = "pkg/sentry/fsimpl/tmpfs.";

    private final SavedDisk disk;
    private final HeapMeter heap;
    private final TarArchiveOutputStream tar;
    private final long deadline = System.nanoTime() + GvisorMachine.DEADLINE.toNanos();
    private final Map<Long, String> linked = new HashMap<>();
    /** Holes take no room in the guest, but they do in a tar. */
    private final long mostBytes;

    private long bytes;
    private int entries;

    private LayerExport(SavedDisk disk, long diskSize, OutputStream out, HeapMeter heap) {
        this.disk = disk;
        this.heap = heap;
        mostBytes = 2 * diskSize;
        tar = new TarArchiveOutputStream(out, StandardCharsets.ISO_8859_1.name());
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
        tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_STAR);
    }

    static void write(long diskSize, Path capture, OutputStream layer, HeapMeter heap) throws IOException {
        try (var disk = new SavedDisk(capture, heap)) {
            var buffered = new BufferedOutputStream(layer, 64 << 10);
            var export = new LayerExport(disk, diskSize, buffered, heap);
            SavedGraph.Value upper =
                    children(disk.root().field("inode").field("impl")).get("upper");
            export.addChildren(
                    "",
                    Objects.requireNonNull(upper, "it holds no changes")
                            .field("inode")
                            .field("impl"));
            export.tar.finish();
            buffered.flush();
        } catch (GloveboxException | UncheckedIOException e) {
            throw e;
        } catch (RuntimeException e) {
            throw new GloveboxException(
                    ErrorCode.SNAPSHOT_DAMAGED,
                    "The snapshot's files cannot be read: %s. Use another snapshot."
                            .formatted(SafeText.line(Objects.requireNonNullElse(e.getMessage(), "it is cut short"))),
                    e);
        }
    }

    private void addChildren(String path, SavedGraph.Value directory) throws IOException {
        var children = children(directory);
        long weight = children.keySet().stream()
                .mapToLong(name -> 2 * WireReader.VALUE_BYTES + name.length())
                .sum();
        heap.hold(weight);
        while (!children.isEmpty()) {
            Map.Entry<String, SavedGraph.Value> child = children.pollFirstEntry();
            add(path, child.getKey(), child.getValue().field("inode"));
        }
        heap.release(weight);
    }

    private void add(String parent, String name, SavedGraph.Value inode) throws IOException {
        String path = parent + name;
        check(path, 0);
        SavedGraph.Value file = inode.field("impl");
        String type = file.type().substring(TMPFS.length());
        if (type.equals("deviceFile") && isWhiteout(file)) {
            remove(parent, name);
            return;
        }
        switch (type) {
            case "directory" -> {
                put(entry(path + "/", name, TarConstants.LF_DIR, inode));
                if (isOpaque(inode)) {
                    put(marker(path + "/" + WHITEOUT + WHITEOUT + ".opq"));
                }
                addChildren(path + "/", file);
            }
            case "regularFile" -> addFile(path, name, inode, file);
            case "symlink" -> {
                TarArchiveEntry entry = entry(path, name, TarConstants.LF_SYMLINK, inode);
                entry.setLinkName(file.field("target").text());
                put(entry);
            }
            case "deviceFile" -> {
                boolean block = file.field("kind").number() == 0;
                TarArchiveEntry entry = entry(path, name, block ? TarConstants.LF_BLK : TarConstants.LF_CHR, inode);
                entry.setDevMajor((int) file.field("major").number());
                entry.setDevMinor((int) file.field("minor").number());
                put(entry);
            }
            case "namedPipe" -> put(entry(path, name, TarConstants.LF_FIFO, inode));
            case "socketFile" -> {
                // A tar cannot hold a socket. Whatever the image has under its name is gone all the same.
                remove(parent, name);
            }
            default -> throw new IllegalArgumentException("it has a file of the unknown kind " + type);
        }
    }

    /** No image has a file with the markers' prefix, and its removal could pose as another marker. */
    private void remove(String parent, String name) throws IOException {
        if (!name.startsWith(WHITEOUT)) {
            put(marker(parent + WHITEOUT + name));
        }
    }

    private void addFile(String path, String name, SavedGraph.Value inode, SavedGraph.Value file) throws IOException {
        boolean hasLinks = inode.field("nlink").number() > 1;
        String earlier = hasLinks ? linked.putIfAbsent(inode.field("ino").number(), path) : null;
        if (earlier != null) {
            TarArchiveEntry entry = entry(path, name, TarConstants.LF_LINK, inode);
            entry.setLinkName(earlier);
            put(entry);
            return;
        }
        heap.hold(hasLinks ? WireReader.VALUE_BYTES + path.length() : 0);
        TarArchiveEntry entry = entry(path, name, TarConstants.LF_NORMAL, inode);
        entry.setSize(file.field("size").number());
        check(path, entry.getSize());
        tar.putArchiveEntry(entry);
        disk.copy(file, tar);
        tar.closeArchiveEntry();
    }

    private void check(String path, long size) {
        String excess = size > mostBytes - bytes
                ? "hold more than " + Sizes.format(mostBytes)
                : entries > MOST_ENTRIES
                        ? "are more than " + MOST_ENTRIES
                        : path.length() > LONGEST_PATH ? "have a path of over " + LONGEST_PATH + " bytes" : null;
        if (excess != null) {
            throw Errors.tooLarge("The changed files %s, at /%s. Remove some in the sandbox, and try again."
                    .formatted(excess, SafeText.line(path.substring(0, Math.min(path.length(), 200)))));
        }
        if (System.nanoTime() - deadline > 0) {
            throw Errors.timedOut("Reading the snapshot's files took too long.");
        }
        bytes += size;
    }

    private void put(TarArchiveEntry entry) throws IOException {
        tar.putArchiveEntry(entry);
        tar.closeArchiveEntry();
    }

    private TarArchiveEntry entry(String path, String name, byte type, SavedGraph.Value inode) {
        entries++;
        var entry = new TarArchiveEntry(path, type);
        entry.setMode((int) inode.field("mode").number() & 07777);
        entry.setUserId(inode.field("uid").number());
        entry.setGroupId(inode.field("gid").number());
        entry.setModTime(FileTime.from(Math.max(0, inode.field("mtime").number()) / 1_000_000_000, TimeUnit.SECONDS));
        if (name.startsWith(WHITEOUT)) {
            entry.addPaxHeader("GLOVEBOX.literal", "1");
        }
        String attributes = type == TarConstants.LF_NORMAL || type == TarConstants.LF_DIR ? attributes(inode) : "";
        if (!attributes.isEmpty()) {
            entry.addPaxHeader("GLOVEBOX.xattrs", attributes);
        }
        return entry;
    }

    /** In hex, since tar libraries take a record for text. A virtual machine's layer.c writes the same. */
    private static String attributes(SavedGraph.Value inode) {
        var all = new StringBuilder();
        inode.field("xattrs").field("xattrs").pairs().forEach((name, value) -> {
            byte[] pair = (name + "\0" + value.text()).getBytes(StandardCharsets.ISO_8859_1);
            if (!name.startsWith("trusted.overlay.") && all.length() + 2 * pair.length < LONGEST_ATTRIBUTES) {
                all.append(HexFormat.of().formatHex(pair)).append(',');
            }
        });
        return all.toString();
    }

    private TarArchiveEntry marker(String path) {
        entries++;
        var entry = new TarArchiveEntry(path, TarConstants.LF_NORMAL);
        entry.setModTime(0);
        return entry;
    }

    private static boolean isWhiteout(SavedGraph.Value device) {
        return device.field("kind").number() == 1
                && device.field("major").number() == 0
                && device.field("minor").number() == 0;
    }

    private static boolean isOpaque(SavedGraph.Value inode) {
        SavedGraph.Value flag = inode.field("xattrs").field("xattrs").pairs().get("trusted.overlay.opaque");
        return flag != null && flag.text().equals("y");
    }

    private static NavigableMap<String, SavedGraph.Value> children(SavedGraph.Value directory) {
        return directory.field("childMap").pairs();
    }
}
