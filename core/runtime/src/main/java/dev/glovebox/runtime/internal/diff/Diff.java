package dev.glovebox.runtime.internal.diff;

import com.google.common.base.CharMatcher;
import dev.glovebox.api.Change;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.GuestFiles;
import dev.glovebox.api.support.Errors;
import dev.glovebox.isolation.HeapMeter;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** How two states of a sandbox's files differ. Each state is a layer over the same image, as a backend exports it. */
public final class Diff {
    private static final Duration DEADLINE = Duration.ofMinutes(10);

    private static final long CHANGE_BYTES = 32;

    private final HeapMeter heap;
    private final FileTree older;
    private final FileTree newer;
    private final String workdir;
    private final List<Difference> differences = new ArrayList<>();

    /**
     * Compares two layers, or one with the image.
     *
     * @param image root's view of a guest of the image in which nothing has run
     * @param filters the paths to compare, as in {@link dev.glovebox.api.DiffSpec}
     */
    public Diff(
            @Nullable Path olderLayer,
            Path newerLayer,
            GuestFiles image,
            String workdir,
            List<String> filters,
            HeapMeter heap) {
        this.heap = heap;
        // Setting the host's clock, or suspending the host, must not end a comparison.
        long deadline = System.nanoTime() + DEADLINE.toNanos();
        var effort = new Effort(heap);
        try {
            LayerTree was = LayerTree.read(olderLayer, heap);
            LayerTree is = LayerTree.read(newerLayer, heap);
            ImageFolder shared = ImageFolder.root(image, Set.of(), heap);
            older = FileTree.root(was, shared);
            newer = FileTree.root(is, shared);
            this.workdir = Workdir.resolve(GuestPaths.raw(workdir), older, newer, effort);
            var filter = new PathFilter(filters, GuestPaths.raw(workdir), this.workdir, effort);
            for (Difference candidate : Comparison.candidates(was, is, shared, heap)) {
                if (System.nanoTime() - deadline > 0) {
                    throw Errors.timedOut(
                            "Comparing the files took over %d minutes. Remove large ones in the sandbox, and try again."
                                    .formatted(DEADLINE.toMinutes()));
                }
                if (filter.takes(candidate.path()) && candidate.isReal()) {
                    differences.add(candidate);
                }
            }
        } catch (IOException e) {
            throw failure(e);
        }
    }

    /** Every path whose kind, content, mode or owner differs, with each folder before what it holds. */
    public List<Change> changes() {
        List<Change> changes = new ArrayList<>(differences.size());
        for (Difference difference : differences) {
            String raw = difference.path();
            // Text that is ASCII is shared with the raw name.
            boolean shared = CharMatcher.ascii().matchesAllOf(raw);
            heap.hold(CHANGE_BYTES + (shared ? 0 : 48 + 2L * raw.length()));
            changes.add(new Change(shared ? raw : GuestPaths.text(raw), difference.kind()));
        }
        return Collections.unmodifiableList(changes);
    }

    /**
     * Writes a patch that {@code git apply} takes in a copy of the working directory. The changes that it leaves out
     * are summed up at its top. Nothing is written if it would be too large.
     */
    public void patch(boolean withIgnored, OutputStream out) throws IOException {
        var effort = new Effort(heap);
        Workdir folder = Workdir.find(workdir, older, effort);
        var patch = withIgnored
                ? new Patch(folder, null, null, heap)
                : new Patch(folder, new Ignores(older, folder, effort), new Ignores(newer, folder, effort), heap);
        patch.write(differences, out);
    }

    static GloveboxException failure(IOException e) {
        return e.getCause() instanceof GloveboxException known
                ? known
                : Errors.internal(e, "Cannot read the sandbox's changes: " + e.getMessage());
    }
}
