package dev.glovebox.runtime.internal.image;

import com.google.common.base.Splitter;
import dev.glovebox.api.Sizes;
import dev.glovebox.isolation.assets.TarEntries;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarConstants;

/**
 * The result of applying layers in order. It is a tree in memory, so a path or a link can lead only to another
 * place in that tree. Files are first made by mkfs.erofs, in the jail.
 */
final class RootTree {
    static final int MOST_PATHS = 1_000_000;

    private static final long MOST_TEXT = 100 * Sizes.MIB;
    private static final int MOST_LINKS = 40;
    private static final String WHITEOUT = ".wh.";
    private static final String OPAQUE = ".wh..wh..opq";
    private static final Spool.Piece EMPTY = new Spool.Piece(0, 0);

    private static final Inode FOLDER = folder(0755);

    /** A file, which hard links share. Its type is a tar's. */
    record Inode(byte type, int mode, long uid, long gid, long modified, String link, Spool.Piece content) {}

    /** A name in a folder. */
    static final class Node {
        Inode inode;
        Map<String, Node> children = Map.of();

        Node(Inode inode) {
            this.inode = inode;
        }

        boolean is(byte type) {
            return inode.type() == type;
        }

        Node put(String name, Inode content) {
            if (children.isEmpty()) {
                children = new TreeMap<>();
            }
            var child = new Node(content);
            children.put(name, child);
            return child;
        }

        void remove(String name) {
            if (!children.isEmpty()) {
                children.remove(name);
            }
        }
    }

    private record Change(String path, Inode inode) {}

    private final Spool spool;
    private final Node root = new Node(FOLDER);
    private int paths;
    private long text;

    RootTree(Spool spool) {
        this.spool = spool;
    }

    /** Whiteouts hide only files of lower layers, wherever they stand in their own layer, so they are applied first. */
    void apply(TarEntries layer, String what) throws IOException {
        List<Change> changes = new ArrayList<>();
        for (TarArchiveEntry entry; (entry = layer.next()) != null; ) {
            count(entry.getName() + entry.getLinkName());
            List<String> names = names(entry.getName());
            if (names.stream().anyMatch(name -> name.startsWith(WHITEOUT))) {
                hide(names);
            } else {
                byte type = type(entry);
                changes.add(new Change(
                        entry.getName(),
                        new Inode(
                                type,
                                entry.getMode() & 07777,
                                entry.getLongUserId(),
                                entry.getLongGroupId(),
                                entry.getLastModifiedTime().toMillis(),
                                entry.getLinkName(),
                                type == TarConstants.LF_NORMAL
                                        ? spool.add(layer.content(), entry.getRealSize(), what)
                                        : EMPTY)));
            }
        }
        changes.forEach(this::put);
    }

    /** Adds the folders that Docker would: the working directory, and those that a guest mounts things on. */
    TarEntries finish(String workdir) {
        for (String name : List.of("dev", "proc", "sys", "run")) {
            Node present = root.children.get(name);
            if (present == null || !present.is(TarConstants.LF_DIR) || !name.equals("run")) {
                root.put(name, FOLDER);
            }
        }
        if (!root.children.containsKey("tmp")) {
            root.put("tmp", folder(01777));
        }
        folderAt(List.of("etc"), "/etc");
        folderAt(names(workdir), workdir);
        return new RootEntries(root, spool);
    }

    static List<String> names(String path) {
        return Splitter.on('/')
                .omitEmptyStrings()
                .splitToStream(path)
                .filter(name -> !name.equals("."))
                .toList();
    }

    private static byte type(TarArchiveEntry entry) {
        byte flag = entry.getLinkFlag();
        if (flag >= TarConstants.LF_LINK && flag <= TarConstants.LF_FIFO) {
            return flag;
        }
        return entry.isDirectory() ? TarConstants.LF_DIR : TarConstants.LF_NORMAL;
    }

    /** No link is followed: a layer that puts a folder in a link's place does not mean the link's target. */
    private void hide(List<String> names) {
        Node folder = root;
        for (String name : names.subList(0, names.size() - 1)) {
            folder = folder.children.get(name);
            if (folder == null) {
                return;
            }
        }
        if (names.getLast().equals(OPAQUE)) {
            folder.children = Map.of();
        } else {
            folder.remove(names.getLast().substring(WHITEOUT.length()));
        }
    }

    private void put(Change change) {
        List<String> names = names(change.path());
        Inode inode = change.inode().type() == TarConstants.LF_LINK ? linked(change) : change.inode();
        boolean isFolder = inode.type() == TarConstants.LF_DIR;
        if (names.isEmpty()) {
            return; // As under Docker, no layer changes the root's own owner or mode.
        }
        Node folder = folderAt(names.subList(0, names.size() - 1), change.path());
        Node present = folder.children.get(names.getLast());
        if (isFolder && present != null && present.is(TarConstants.LF_DIR)) {
            present.inode = inode;
        } else {
            folder.put(names.getLast(), inode);
        }
    }

    private Inode linked(Change link) {
        List<String> names = names(link.inode().link());
        Node target = names.isEmpty()
                ? null
                : folderAt(names.subList(0, names.size() - 1), link.path())
                        .children
                        .get(names.getLast());
        if (target == null || target.is(TarConstants.LF_DIR)) {
            throw Documents.invalid("the hard link '%s' leads to '%s', which is no file of the image"
                    .formatted(link.path(), link.inode().link()));
        }
        return target.inode;
    }

    /** Makes what is missing of a path. Links are followed as in a guest, but must lead to a folder that is there. */
    private Node folderAt(List<String> names, String path) {
        Deque<Node> trail = new ArrayDeque<>(List.of(root));
        Deque<String> fromLinks = new ArrayDeque<>();
        int links = 0;
        for (int next = 0; next < names.size() || !fromLinks.isEmpty(); ) {
            boolean inLink = !fromLinks.isEmpty();
            String name = inLink ? fromLinks.pop() : names.get(next++);
            Node child = trail.element().children.get(name);
            if (name.equals("..") && trail.size() > 1) {
                trail.pop();
            } else if (child == null && !inLink) {
                count(name);
                trail.push(trail.element().put(name, FOLDER));
            } else if (child == null) {
                throw Documents.invalid("'%s' reaches outside the image's folders through a link".formatted(path));
            } else if (child.is(TarConstants.LF_DIR)) {
                trail.push(child);
            } else if (child.is(TarConstants.LF_SYMLINK) && ++links <= MOST_LINKS) {
                String target = child.inode.link();
                countText(target);
                names(target).reversed().forEach(fromLinks::push);
                while (target.startsWith("/") && trail.size() > 1) {
                    trail.pop();
                }
            } else {
                throw Documents.invalid("'%s' lies in something that is not a folder".formatted(path));
            }
        }
        return trail.element();
    }

    private void count(String name) {
        paths++;
        countText(name);
    }

    private void countText(String name) {
        text += name.getBytes(StandardCharsets.UTF_8).length;
        if (paths > MOST_PATHS || text > MOST_TEXT) {
            throw Documents.tooLarge("its layers have more than %d paths, or more than %s of them"
                    .formatted(MOST_PATHS, Sizes.format(MOST_TEXT)));
        }
    }

    private static Inode folder(int mode) {
        return new Inode(TarConstants.LF_DIR, mode, 0, 0, 0, "", EMPTY);
    }
}
