package dev.glovebox.runtime.internal.diff;

import dev.glovebox.api.Change;
import dev.glovebox.api.FileInfo;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.isolation.HeapMeter;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Sorts differences into those that a git patch can hold and the rest, and writes both. */
final class Patch {
    private static final long MOST_CONTENT = Sizes.GIB;
    /** What git refuses: its own folder, under each name by which some file system would reach it. */
    private static final Pattern GIT_FOLDER = Pattern.compile("(?i)(^|[/\\\\])(\\.git|git~1)[. ]*(\\z|[/\\\\:])");

    private static final Pattern GIT_MODULES =
            Pattern.compile("(?i)(^|[/\\\\])(\\.gitmodules|gitmod~[1-4]|gi[0-9a-z]{0,4}~[0-9]+)[. ]*(\\z|[/\\\\:])");

    /** The heap of a difference's places among those that are held and those that are left out. */
    private static final long SORTED_BYTES = 72;

    private final HeapMeter heap;
    private final Workdir workdir;
    private final @Nullable Ignores older;
    private final @Nullable Ignores newer;
    private final List<Difference> held = new ArrayList<>();
    private final LeftOut ignored = new LeftOut();
    private final LeftOut outside = new LeftOut();
    private final LeftOut unfit = new LeftOut();

    /** Without the two states' rules, nothing is ignored. */
    Patch(Workdir workdir, @Nullable Ignores older, @Nullable Ignores newer, HeapMeter heap) {
        this.heap = heap;
        this.workdir = workdir;
        this.older = older;
        this.newer = newer;
    }

    void write(List<Difference> differences, OutputStream destination) throws IOException {
        heap.hold(SORTED_BYTES * differences.size());
        for (int i = 0; i < differences.size(); i++) {
            Difference difference = differences.get(i);
            // A folder that comes or goes with its content needs no word of its own.
            boolean implied = difference.kind() != Change.Kind.CHANGED
                    && i + 1 < differences.size()
                    && differences.get(i + 1).path().startsWith(difference.path() + "/");
            if (!implied) {
                sort(difference);
            }
        }
        long content = held.stream()
                .mapToLong(difference -> size(difference.before()) + size(difference.after()))
                .sum();
        if (content > MOST_CONTENT) {
            throw Errors.tooLarge(
                    "The changed files hold %s, and a patch takes %s at most. Name fewer paths, or copy them out with cp."
                            .formatted(Sizes.format(content), Sizes.format(MOST_CONTENT)));
        }
        var out = new BufferedOutputStream(destination, 64 << 10);
        writeComments(out);
        writeFiles(out);
        out.flush();
    }

    private void sort(Difference change) throws IOException {
        String path = change.path();
        if (!workdir.holds(path)) {
            (path.equals(workdir.path()) ? unfit : outside).add(change, path);
            return;
        }
        String name = workdir.nameInPatch(path);
        Matcher git = GIT_FOLDER.matcher(name);
        if (git.find()) {
            int folderEnd = Math.max(workdir.path().length(), path.length() - name.length() + git.end(2));
            int slash = path.indexOf('/', folderEnd);
            heap.hold(slash < 0 ? 0 : 48L + slash);
            unfit.add(change, slash < 0 ? path : path.substring(0, slash));
            return;
        }
        Difference seen = asGitSees(change);
        if (seen != null) {
            boolean holds = canHold(name, seen);
            if (holds) {
                held.add(seen);
            }
            if (!holds || saysMoreThanGit(seen)) {
                unfit.add(change, path);
            }
        }
    }

    /** Drops each side that git ignores in that state. A file that git saw before stays in, whatever rule came since. */
    private @Nullable Difference asGitSees(Difference change) throws IOException {
        String hidesBefore = cause(older, change.path(), change.before());
        Inode before = hidesBefore == null ? change.before() : null;
        boolean known = blob(before) != null && blob(change.after()) != null;
        String hidesAfter = known ? null : cause(newer, change.path(), change.after());
        Inode after = hidesAfter == null ? change.after() : null;
        String cause = hidesAfter != null ? hidesAfter : after == null ? hidesBefore : null;
        if (cause != null) {
            ignored.add(change, cause);
        }
        return before == null && after == null ? null : new Difference(change.path(), before, after);
    }

    private static @Nullable String cause(@Nullable Ignores state, String path, @Nullable Inode inode)
            throws IOException {
        return state == null || inode == null ? null : state.cause(path, inode);
    }

    private void writeComments(OutputStream out) throws IOException {
        String name = workdir.nameInPatch(workdir.path() + "/");
        if (ignored.isEmpty() && outside.isEmpty() && unfit.isEmpty() && (name.isEmpty() || held.isEmpty())) {
            return;
        }
        FilePatch.line(
                out,
                "# This patch changes %d %s in %s%s."
                        .formatted(
                                held.size(),
                                held.size() == 1 ? "file" : "files",
                                GuestPaths.quoted(workdir.path() + "/"),
                                name.isEmpty() ? "" : ", which is " + GuestPaths.quoted(name) + " in its repository"));
        ignored.write("Left out because git ignores them. Ask for them with --ignored:", out);
        outside.write("Left out because they lie outside that folder. Copy them out with cp:", out);
        unfit.write("Left out in whole or in part because git cannot apply them. Copy them out with cp:", out);
    }

    private void writeFiles(OutputStream out) throws IOException {
        for (Difference difference : held) {
            var file = new FilePatch(workdir.nameInPatch(difference.path()), out, heap);
            Inode before = blob(difference.before());
            Inode after = blob(difference.after());
            if (before != null && after != null && before.type() != after.type()) {
                file.write(before, null);
                file.write(null, after);
            } else {
                file.write(before, after);
            }
        }
    }

    private static boolean canHold(String name, Difference difference) throws IOException {
        Inode before = blob(difference.before());
        Inode after = blob(difference.after());
        if ((isLink(before) || isLink(after)) && GIT_MODULES.matcher(name).find()) {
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
