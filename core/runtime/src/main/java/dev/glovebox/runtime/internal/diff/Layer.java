package dev.glovebox.runtime.internal.diff;

import com.google.common.io.ByteSource;
import com.google.common.io.MoreFiles;
import dev.glovebox.api.GuestFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

/** Brings a snapshot's files into a guest that has booted afresh. */
public final class Layer {
    /** A comparison holds the layer's names in memory. */
    private static final Semaphore AT_ONCE = new Semaphore(2, true);

    private Layer() {}

    /** Lays an exported layer over root's view of a guest of the same image, in which nothing has run yet. */
    public static void apply(Path layer, GuestFiles files) {
        try {
            removeReplaced(layer, files);
            try (InputStream tar = withoutMarkers(layer).openStream()) {
                files.extract("/", tar);
            }
        } catch (IOException e) {
            throw Diff.failure(e);
        }
    }

    private static void removeReplaced(Path layer, GuestFiles files) throws IOException {
        AT_ONCE.acquireUninterruptibly();
        try {
            List<Difference> differences =
                    Comparison.candidates(LayerTree.read(null), LayerTree.read(layer), ImageFolder.root(files));
            String removed = "//";
            for (Difference difference : differences) {
                Inode before = difference.before();
                Inode after = difference.after();
                if (before != null
                        && (after == null || after.type() != before.type())
                        && !difference.path().startsWith(removed)) {
                    files.remove(GuestPaths.text(difference.path()));
                    removed = difference.path() + "/";
                }
            }
        } finally {
            AT_ONCE.release();
        }
    }

    private static ByteSource withoutMarkers(Path layer) throws IOException {
        ByteSource whole = MoreFiles.asByteSource(layer);
        List<ByteSource> parts = new ArrayList<>();
        var from = new AtomicLong();
        LayerTree.forEach(layer, header -> {
            String path = "/" + header.path();
            if (LayerTree.isMarker(header)
                    || ImageFolder.isDraft(path)
                    || ImageFolder.MOUNTED.stream().anyMatch(top -> path.startsWith(top + "/"))) {
                parts.add(whole.slice(from.get(), header.start() - from.get()));
                from.set(header.end());
            }
        });
        parts.add(whole.slice(from.get(), Long.MAX_VALUE));
        return ByteSource.concat(parts);
    }
}
