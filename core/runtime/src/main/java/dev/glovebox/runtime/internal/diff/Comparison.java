package dev.glovebox.runtime.internal.diff;

import dev.glovebox.api.FileInfo;
import dev.glovebox.isolation.HeapMeter;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Walks two layers over one image together. It visits only paths that one of the layers changes. */
final class Comparison {
    /** One state's view of a path: what its layer has there, and whether the image shows through. */
    private record View(@Nullable LayerTree layer, boolean seesImage) {
        View enter(String name) {
            LayerTree child = layer == null ? null : layer.child(name);
            return new View(child, seesImage && (child == null || !child.hidesImage()));
        }

        Set<String> names() {
            return layer == null ? Set.of() : layer.names();
        }

        @Nullable
        Inode inode(ImageFolder parent, String name) {
            return layer != null ? layer.inode() : seesImage ? parent.inode(name) : null;
        }
    }

    /** The heap of a difference without its path's text, in the lists that it passes through. */
    private static final long DIFFERENCE_BYTES = 96;

    private final HeapMeter heap;
    private final List<Difference> found = new ArrayList<>();
    private long text;

    private Comparison(HeapMeter heap) {
        this.heap = heap;
    }

    /** Every path that may differ, sorted, with each folder before what it holds. No content is read. */
    static List<Difference> candidates(LayerTree older, LayerTree newer, ImageFolder image, HeapMeter heap) {
        var comparison = new Comparison(heap);
        comparison.walk("", new View(older, !older.hidesImage()), new View(newer, !newer.hidesImage()), image);
        return comparison.found;
    }

    private void walk(String folder, View older, View newer, ImageFolder image) {
        Set<String> names = new TreeSet<>(older.names());
        names.addAll(newer.names());
        if (older.seesImage() != newer.seesImage()) {
            names.addAll(image.names());
        }
        for (String name : names) {
            String path = folder + "/" + name;

            View was = older.enter(name);
            View is = newer.enter(name);
            Inode before = was.inode(image, name);
            Inode after = is.inode(image, name);
            if (before != null || after != null) {
                text += path.length();
                if (found.size() == LayerTree.MOST_PATHS || text > LayerTree.MOST_TEXT) {
                    throw LayerTree.tooMany();
                }
                heap.hold(DIFFERENCE_BYTES + path.length());
                found.add(new Difference(path, before, after));
                if (isFolder(before) || isFolder(after)) {
                    walk(path, was, is, image.folder(name));
                }
            }
        }
    }

    private static boolean isFolder(@Nullable Inode inode) {
        return inode != null && inode.type() == FileInfo.Type.DIRECTORY;
    }
}
