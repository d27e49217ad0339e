package dev.glovebox.runtime.internal.diff;

import com.google.common.base.Splitter;
import com.google.common.collect.Sets;
import dev.glovebox.api.FileInfo;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A path in one state of a sandbox's files, which is a layer over the image. The path need not exist.
 *
 * @param path absolute and raw, and empty for the root
 */
record FileTree(
        @Nullable FileTree parent,
        String path,
        @Nullable Inode inode,
        @Nullable LayerTree layer,
        @Nullable ImageFolder image) {
    private static final int MOST_LINKS = 40;
    /** Looking up a name may take a call into the image's guest. */
    private static final long STEPS_PER_CHARACTER = 10_000;

    static FileTree root(LayerTree layer, ImageFolder image) {
        Inode folder = Inode.of(FileInfo.Type.DIRECTORY, 0, 0, 0, "");
        return new FileTree(null, "", folder, layer, layer.hidesImage() ? null : image);
    }

    /** Follows no link. */
    FileTree child(String name) {
        LayerTree own = layer == null ? null : layer.child(name);
        return new FileTree(
                this,
                path + "/" + name,
                own != null ? own.inode() : image == null ? null : image.inode(name),
                own,
                image == null || (own != null && own.hidesImage()) ? null : image.folder(name));
    }

    /** May include the names of removed files. */
    Set<String> names() {
        return Sets.union(layer == null ? Set.of() : layer.names(), image == null ? Set.of() : image.names());
    }

    boolean is(FileInfo.Type type) {
        return inode != null && inode.type() == type;
    }

    /** Follows links and {@code ..} as the guest's kernel would. A link that leads in a circle stays a link. */
    FileTree resolve(String rawPath, Effort effort) throws IOException {
        FileTree at = this;
        Deque<String> left = new ArrayDeque<>();
        String target = rawPath;
        for (int links = 0; target != null; links++) {
            while (target.startsWith("/") && at.parent != null) {
                at = at.parent;
            }
            effort.spend(STEPS_PER_CHARACTER * target.length());
            Splitter.on('/').omitEmptyStrings().splitToList(target).reversed().forEach(left::push);
            target = null;
            while (target == null && !left.isEmpty() && at.path.length() <= LayerTree.LONGEST_PATH) {
                String name = left.pop();
                FileTree next = name.equals(".") ? at : name.equals("..") ? at.up() : at.child(name);
                if (next.is(FileInfo.Type.LINK) && links < MOST_LINKS) {
                    target = next.text(LayerTree.LONGEST_PATH);
                } else {
                    at = next;
                }
            }
        }
        return at;
    }

    private FileTree up() {
        return parent == null ? this : parent;
    }

    /** The start of the content, raw. */
    String text(long most) throws IOException {
        return inode == null
                ? ""
                : GuestPaths.raw(inode.content().slice(0, most).read());
    }
}
