package dev.glovebox.runtime.internal.diff;

import com.google.common.base.Splitter;
import dev.glovebox.api.Change;
import dev.glovebox.api.FileInfo;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Sorts differences into those that a git patch can hold and the rest, and writes both. */
final class Patch {
    private static final long MOST_CONTENT = Sizes.GIB;
    /** What git refuses: its own folder, under each name by which some file system would reach it. */
    private static final Pattern GIT_FOLDER = Pattern.compile("(?i)(^|[/\\\\])(\\.git|git~1)[. ]*(\\z|[/\\\\:])");

    private static final Pattern GIT_MODULES =
            Pattern.compile("(?i)(^|[/\\\\])(\\.gitmodules|gitmod~[1-4]|gi[0-9a-z]{0,4}~[0-9]+)[. ]*(\\z|[/\\\\:])");

    private final String prefix;
    private final List<Difference> held = new ArrayList<>();
    private final List<Difference> listed = new ArrayList<>();

    Patch(String workdir, List<Difference> differences) throws IOException {
        prefix = Splitter.on('/')
                .omitEmptyStrings()
                .splitToStream(GuestPaths.raw(workdir))
                .filter(name -> !name.equals("."))
                .collect(Collectors.joining("/", "/", "/"))
                .replace("//", "/");
        long content = 0;
        Set<String> implied = new HashSet<>();
        // Backwards, so that a folder comes after the files whose coming and going makes and removes it.
        for (Difference difference : differences.reversed()) {
            boolean holds = canHold(difference);
            if (holds) {
                held.add(difference);
                content += size(difference.before()) + size(difference.after());
            }
            boolean follows = difference.kind() != Change.Kind.CHANGED && implied.contains(difference.path());
            if (holds || follows) {
                implied.add(difference.path().substring(0, difference.path().lastIndexOf('/')));
            }
            if (!follows && (!holds || saysMoreThanGit(difference))) {
                listed.add(difference);
            }
        }
        if (content > MOST_CONTENT) {
            throw Errors.tooLarge(
                    "The changed files hold %s, and a patch takes %s at most. Copy them out with cp instead."
                            .formatted(Sizes.format(content), Sizes.format(MOST_CONTENT)));
        }
    }

    void write(OutputStream destination) throws IOException {
        var out = new BufferedOutputStream(destination, 64 << 10);
        if (!listed.isEmpty()) {
            FilePatch.line(out, "# Paths in this patch are relative to " + GuestPaths.quoted(prefix) + ".");
            FilePatch.line(out, "# These changes lie elsewhere, or are of a kind that git cannot apply in full:");
            for (Difference difference : listed.reversed()) {
                String kind = difference.kind().name().toLowerCase(Locale.ROOT);
                FilePatch.line(out, "#   " + kind + " " + GuestPaths.quoted(difference.path()));
            }
        }
        for (Difference difference : held.reversed()) {
            var file = new FilePatch(difference.path().substring(prefix.length()), out);
            Inode before = blob(difference.before());
            Inode after = blob(difference.after());
            if (before != null && after != null && before.type() != after.type()) {
                file.write(before, null);
                file.write(null, after);
            } else {
                file.write(before, after);
            }
        }
        out.flush();
    }

    private boolean canHold(Difference difference) throws IOException {
        if (!difference.path().startsWith(prefix)) {
            return false;
        }
        String name = difference.path().substring(prefix.length());
        Inode before = blob(difference.before());
        Inode after = blob(difference.after());
        if (GIT_FOLDER.matcher(name).find()
                || ((isLink(before) || isLink(after))
                        && GIT_MODULES.matcher(name).find())) {
            return false;
        }
        return (before == null || after == null)
                ? before != null || after != null
                : !FilePatch.mode(before).equals(FilePatch.mode(after)) || !before.sameContent(after);
    }

    /** Git knows no owners and no special files, and of a mode only whether the file may be run. */
    private static boolean saysMoreThanGit(Difference difference) {
        Inode before = difference.before();
        Inode after = difference.after();
        if (after == null || before == null) {
            return after != null && (after.mode() & 07000) != 0;
        }
        return before.uid() != after.uid()
                || before.gid() != after.gid()
                || before.type() == FileInfo.Type.OTHER
                || after.type() == FileInfo.Type.OTHER
                || (before.type() == after.type() && ((before.mode() ^ after.mode()) & 07666) != 0);
    }

    private static @Nullable Inode blob(@Nullable Inode inode) {
        return inode != null && inode.isBlob() ? inode : null;
    }

    private static boolean isLink(@Nullable Inode inode) {
        return inode != null && inode.type() == FileInfo.Type.LINK;
    }

    private static long size(@Nullable Inode inode) {
        return inode == null ? 0 : inode.size();
    }
}
