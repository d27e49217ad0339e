package dev.glovebox.runtime.internal.diff;

import dev.glovebox.api.Change;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.GuestFiles;
import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How two states of a sandbox's files differ. Each state is a layer over the same image, as a backend exports it. */
public final class Diff {
    private static final Duration DEADLINE = Duration.ofMinutes(10);

    private final @Nullable Path older;
    private final Path newer;
    private final ImageFolder image;

    /**
     * Compares two layers, or one with the image.
     *
     * @param image root's view of a guest of the image in which nothing has run
     */
    public Diff(@Nullable Path older, Path newer, GuestFiles image) {
        this.older = older;
        this.newer = newer;
        this.image = ImageFolder.root(image);
    }

    /** Every path whose kind, content, mode or owner differs, with each folder before what it holds. */
    public List<Change> changes() {
        try {
            return differences().stream()
                    .map(difference -> new Change(GuestPaths.text(difference.path()), difference.kind()))
                    .toList();
        } catch (IOException e) {
            throw failure(e);
        }
    }

    /**
     * Writes a patch that {@code git apply} takes in a copy of the working directory. Changes that it cannot hold are
     * listed at its top. Nothing is written if it would be too large.
     */
    public void patch(String workdir, OutputStream out) throws IOException {
        new Patch(workdir, differences()).write(out);
    }

    private List<Difference> differences() throws IOException {
        // Setting the host's clock, or suspending the host, must not end a comparison.
        long deadline = System.nanoTime() + DEADLINE.toNanos();
        List<Difference> real = new ArrayList<>();
        for (Difference candidate : Comparison.candidates(LayerTree.read(older), LayerTree.read(newer), image)) {
            if (System.nanoTime() - deadline > 0) {
                throw Errors.timedOut(
                        "Comparing the files took over %d minutes. Remove large ones in the sandbox, and try again."
                                .formatted(DEADLINE.toMinutes()));
            }
            if (candidate.isReal()) {
                real.add(candidate);
            }
        }
        return real;
    }

    static GloveboxException failure(IOException e) {
        return e.getCause() instanceof GloveboxException known
                ? known
                : Errors.internal(e, "Cannot read the sandbox's changes: " + e.getMessage());
    }
}
