package dev.glovebox.runtime;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.glovebox.api.Change;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Principal;
import dev.glovebox.runtime.diff.Diff;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Compares two states of a sandbox's files. Both are read from snapshots, so the guest has no say. */
final class Diffs {
    /** A comparison holds both layers' names in memory. */
    private static final Semaphore AT_ONCE = new Semaphore(2, true);

    private static final Duration QUEUE = Duration.ofMinutes(2);

    private final Parts parts;
    private final Box box;
    private final Principal caller;

    Diffs(Parts parts, Box box, Principal caller) {
        this.parts = parts;
        this.box = box;
        this.caller = caller;
    }

    List<Change> changes(@Nullable String since, @Nullable String until) {
        return compare(since, until, (diff, _) -> diff.changes());
    }

    /** The patch goes to a file first, so that a failure never leaves half of one, and a slow reader holds up nobody. */
    void patch(@Nullable String since, @Nullable String until, OutputStream patch) {
        try (FileChannel spool = compare(since, until, this::spool)) {
            Channels.newInputStream(spool.position(0)).transferTo(patch);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private FileChannel spool(Diff diff, Path folder) {
        return Disk.attempt("write the patch", () -> {
            FileChannel spool = FileChannel.open(
                    folder.resolve(Ids.next()),
                    StandardOpenOption.CREATE_NEW,
                    StandardOpenOption.READ,
                    StandardOpenOption.WRITE,
                    StandardOpenOption.DELETE_ON_CLOSE);
            try {
                diff.patch(box.record.defaults().workdir(), Channels.newOutputStream(spool));
                return spool;
            } catch (IOException | RuntimeException e) {
                spool.close();
                throw e;
            }
        });
    }

    private <T> T compare(@Nullable String since, @Nullable String until, BiFunction<Diff, Path, T> work) {
        try (SnapshotStore.Held older = older(since);
                SnapshotStore.Held newer = newer(until)) {
            Shape shape = newer.record.shape();
            if (older != null && !older.record.shape().image().equals(shape.image())) {
                throw Names.invalid("The two states have different images. Name snapshots of this sandbox.");
            }
            waitForTurn();
            try {
                Path from = older == null ? null : parts.layers().of(older);
                Path to = parts.layers().of(newer);
                return parts.scratch()
                        .with(
                                shape.withVolumes(List.of()),
                                image -> work.apply(new Diff(from, to, image.files(null, null)), newer.folder()));
            } finally {
                AT_ONCE.release();
            }
        }
    }

    private SnapshotStore.@Nullable Held older(@Nullable String since) {
        String baseline = box.record.baseline();
        return since != null
                ? parts.snapshots().hold(caller, since)
                : baseline == null ? null : parts.snapshots().hold(baseline);
    }

    private SnapshotStore.Held newer(@Nullable String until) {
        if (until == null) {
            return parts.captures().now(box, caller, "sandbox.diff");
        }
        parts.trail()
                .record(
                        caller,
                        "sandbox.diff",
                        box.id(),
                        parts.snapshots().get(caller, until).id());
        return parts.snapshots().hold(caller, until);
    }

    private static void waitForTurn() {
        if (!Uninterruptibles.tryAcquireUninterruptibly(AT_ONCE, QUEUE)) {
            throw new GloveboxException(ErrorCode.AT_CAPACITY, "Other diffs are still being made. Try again soon.");
        }
    }
}
