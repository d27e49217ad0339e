package dev.glovebox.runtime.internal.diff;

import com.google.common.base.Suppliers;
import com.google.common.io.ByteSource;
import com.google.common.primitives.Longs;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.FileInfo;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.GuestFiles;
import dev.glovebox.isolation.HeapMeter;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A folder of the image, as a fresh guest shows it. The guest is asked for a listing only when it is needed. */
final class ImageFolder {
    /** A guest mounts other file systems on these folders, so their content is not part of the image. */
    static final Set<String> MOUNTED = Set.of("/proc", "/sys", "/dev", "/run");

    private static final int LONGEST_ACCOUNT_FILE = 4 << 20;

    /** The heap of a listed name without its text, and of the inode and folder that are made from it. */
    private static final long ENTRY_BYTES = 512;

    private record Image(
            GuestFiles files,
            HeapMeter heap,
            Set<String> volumes,
            Supplier<Map<String, Long>> users,
            Supplier<Map<String, Long>> groups) {}

    private final Image image;
    private final String path;
    private final Supplier<Map<String, FileInfo>> entries;

    private ImageFolder(Image image, String path, Supplier<Boolean> exists) {
        this.image = image;
        this.path = path;
        entries = Suppliers.memoize(
                () -> !MOUNTED.contains(path) && !image.volumes().contains(path) && exists.get() ? list() : Map.of());
    }

    /** The volumes are the places where the guest has mounted one. They count as empty. */
    static ImageFolder root(GuestFiles files, Set<String> volumes, HeapMeter heap) {
        var image = new Image(
                files,
                heap,
                volumes,
                Suppliers.memoize(() -> accounts(files, "/etc/passwd")),
                Suppliers.memoize(() -> accounts(files, "/etc/group")));
        return new ImageFolder(image, "", () -> true);
    }

    /** The folder of this name, which is empty where the image has a link, a file or nothing. */
    ImageFolder folder(String name) {
        return new ImageFolder(image, path + "/" + name, () -> {
            FileInfo info = entries.get().get(name);
            return info != null && info.type() == FileInfo.Type.DIRECTORY;
        });
    }

    Set<String> names() {
        return entries.get().keySet();
    }

    @Nullable
    Inode inode(String name) {
        FileInfo info = entries.get().get(name);
        if (info == null) {
            return null;
        }
        long uid = id(info.owner(), image.users());
        long gid = id(info.group(), image.groups());
        if (info.type() != FileInfo.Type.FILE) {
            return Inode.of(
                    info.type(), info.mode(), uid, gid, GuestPaths.raw(Objects.requireNonNullElse(info.target(), "")));
        }
        return new Inode(info.type(), info.mode(), uid, gid, info.size(), new ByteSource() {
            @Override
            public InputStream openStream() {
                return image.files().read(info.path());
            }
        });
    }

    private Map<String, FileInfo> list() {
        Map<String, FileInfo> byName = new HashMap<>();
        for (FileInfo info : image.files().list(path.isEmpty() ? "/" : GuestPaths.text(path))) {
            image.heap().hold(ENTRY_BYTES + 2L * info.path().length());
            byName.put(GuestPaths.raw(info.path().substring(info.path().lastIndexOf('/') + 1)), info);
        }
        return byName;
    }

    /** A listing names an owner, or gives the number of one that has no name. */
    private static long id(String name, Supplier<Map<String, Long>> accounts) {
        return name.equals("root")
                ? 0
                : accounts.get().getOrDefault(name, Objects.requireNonNullElse(Longs.tryParse(name), -1L));
    }

    private static Map<String, Long> accounts(GuestFiles files, String path) {
        Map<String, Long> ids = new HashMap<>();
        try (InputStream file = files.read(path)) {
            new String(file.readNBytes(LONGEST_ACCOUNT_FILE), StandardCharsets.UTF_8)
                    .lines()
                    .map(line -> line.split(":", 4))
                    .filter(fields -> fields.length == 4 && Longs.tryParse(fields[2]) != null)
                    .forEach(fields -> ids.putIfAbsent(fields[0], Long.parseLong(fields[2])));
        } catch (GloveboxException e) {
            if (e.code() != ErrorCode.FILE_NOT_FOUND) {
                throw e;
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return ids;
    }
}
