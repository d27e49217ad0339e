package dev.glovebox.runtime.internal.image;

import dev.glovebox.isolation.assets.TarEntries;
import dev.glovebox.isolation.assets.TarReader;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.Map;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.jspecify.annotations.Nullable;

/** A finished tree's paths, each once and after its folder. Devices are left out: a guest has its own. */
final class RootEntries implements TarEntries {
    private record Folder(
            @Nullable Folder parent, String name, int length, Iterator<Map.Entry<String, RootTree.Node>> rest) {}

    /** Where a file was first given. Whole paths would take far more memory than the tree does. */
    private record Place(Folder folder, String name) {
        String path() {
            Deque<String> names = new ArrayDeque<>();
            names.push(name);
            for (Folder above = folder; above != null; above = above.parent()) {
                names.push(above.name());
            }
            return String.join("/", names);
        }
    }

    private final Spool spool;
    private final IdentityHashMap<RootTree.Inode, Place> given = new IdentityHashMap<>();
    private @Nullable Folder current;
    private InputStream content = InputStream.nullInputStream();

    RootEntries(RootTree.Node root, Spool spool) {
        this.spool = spool;
        current = new Folder(null, ".", 0, root.children.entrySet().iterator());
    }

    @Override
    public @Nullable TarArchiveEntry next() {
        while (current != null) {
            Folder folder = current;
            if (!folder.rest().hasNext()) {
                current = folder.parent();
                continue;
            }
            Map.Entry<String, RootTree.Node> child = folder.rest().next();
            RootTree.Node node = child.getValue();
            int length = folder.length() + 1 + child.getKey().length();
            if (length > TarReader.MAX_PATH) {
                throw Documents.invalid("a path is longer than %d characters".formatted(TarReader.MAX_PATH));
            } else if (node.is(TarConstants.LF_DIR)) {
                current = new Folder(
                        folder, child.getKey(), length, node.children.entrySet().iterator());
            }
            if (!node.is(TarConstants.LF_CHR) && !node.is(TarConstants.LF_BLK)) {
                return entry(new Place(folder, child.getKey()), node.inode);
            }
        }
        return null;
    }

    private TarArchiveEntry entry(Place place, RootTree.Inode inode) {
        Place first = inode.type() == TarConstants.LF_NORMAL ? given.putIfAbsent(inode, place) : null;
        var entry = new TarArchiveEntry(place.path(), first == null ? inode.type() : TarConstants.LF_LINK);
        entry.setMode(inode.mode());
        entry.setUserId(inode.uid());
        entry.setGroupId(inode.gid());
        entry.setModTime(inode.modified());
        entry.setLinkName(first != null ? first.path() : entry.isSymbolicLink() ? inode.link() : "");
        entry.setSize(first == null ? inode.content().size() : 0);
        content = entry.getSize() == 0 ? InputStream.nullInputStream() : spool.open(inode.content());
        return entry;
    }

    @Override
    public InputStream content() {
        return content;
    }
}
