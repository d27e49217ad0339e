package dev.glovebox.runtime.internal.diff;

import com.google.common.base.CharMatcher;
import dev.glovebox.api.FileInfo;
import dev.glovebox.api.support.CopyOrigin;
import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.util.List;

/**
 * Where the working directory lies in its project. That is read from the older state, so nothing that the guest has
 * done since then moves the patch. Paths are raw and have no links.
 *
 * @param top the folder that was copied in, or else the top of the repository, or else the working directory
 */
record Workdir(String path, String top, CopyOrigin origin) {
    private static final CopyOrigin NOT_COPIED = new CopyOrigin("", "", List.of(), List.of());

    /** A working directory that the older state lacks is looked for in the newer. */
    static String resolve(String name, FileTree older, FileTree newer, Effort effort) throws IOException {
        FileTree folder = older.resolve(name, effort);
        return (folder.is(FileInfo.Type.DIRECTORY) ? folder : newer.resolve(name, effort)).path();
    }

    static Workdir find(String path, FileTree older, Effort effort) throws IOException {
        FileTree file = older.resolve(CopyOrigin.PATH, effort);
        effort.heap.borrow(file.inode() == null ? 0 : 3 * Math.min(file.inode().size(), CopyOrigin.LARGEST));
        String stored = file.text(CopyOrigin.LARGEST + 1);
        if (!stored.isEmpty()) {
            effort.heap.hold(2L * stored.length() + 64L * CharMatcher.is('\0').countIn(stored));
            CopyOrigin origin = decode(stored);
            String copy = older.resolve(origin.folder(), effort).path();
            if ((path + "/").startsWith(copy + "/")) {
                return new Workdir(path, copy, origin);
            }
        }
        for (FileTree folder = older.resolve(path, effort); folder != null; folder = folder.parent()) {
            if ((path + "/").startsWith(folder.path() + "/") && GitFiles.isRepository(folder)) {
                return new Workdir(path, folder.path(), NOT_COPIED);
            }
        }
        return new Workdir(path, path, NOT_COPIED);
    }

    private static CopyOrigin decode(String stored) {
        try {
            return CopyOrigin.decode(stored);
        } catch (IllegalArgumentException e) {
            throw Errors.invalid(
                    "%s cannot be read: %s. Name an earlier snapshot with --since, or copy the files out with cp.",
                    CopyOrigin.PATH, e.getMessage());
        }
    }

    boolean holds(String file) {
        return file.startsWith(path + "/");
    }

    /** Git takes a patch's names from the top of the repository, and silently skips those outside its folder. */
    String nameInPatch(String file) {
        return origin.prefix() + file.substring(top.length() + 1);
    }
}
