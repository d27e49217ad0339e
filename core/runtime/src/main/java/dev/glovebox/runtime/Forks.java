package dev.glovebox.runtime;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Principal;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Copies of a sandbox, all from one capture. */
final class Forks {
    private static final int MAX_FORKS = 100;

    /** Restores keep the CPUs busy; more at once would only make each slower. */
    private static final int RESTORES_AT_ONCE = Runtime.getRuntime().availableProcessors() + 1;

    private final Parts parts;
    private final Box source;
    private final Principal caller;
    private final int count;
    private final SandboxRecord original;
    private final Rules rules;

    Forks(Parts parts, Box source, Principal caller, int count) {
        if (count < 1 || count > MAX_FORKS) {
            throw Names.invalid("One call makes 1 to %d forks, not %d. Change --count.", MAX_FORKS, count);
        }
        original = source.record;
        original.shape().writableVolume().ifPresent(mount -> {
            throw new GloveboxException(
                    ErrorCode.CONFLICT,
                    "Sandbox %s writes to volume '%s', which has one writer at a time. To fork, mount it with :ro."
                            .formatted(source.id(), mount.name()));
        });
        this.parts = parts;
        this.source = source;
        this.caller = caller;
        this.count = count;
        rules = Rules.of(parts.ledger(), original);
    }

    List<Box> allOrNone() {
        parts.registry().requireRoomToStart(original.owner(), count, rules.limits());
        return make(failure -> {
            throw failure;
        });
    }

    List<Box> asManyAsStart(Consumer<GloveboxException> onFailure) {
        parts.registry().requireRoomToStart(original.owner(), 1, rules.limits());
        return make(onFailure);
    }

    /** Tells of each fork that fails. If the listener throws, so does this, and no fork is left. */
    private List<Box> make(Consumer<GloveboxException> onFailure) {
        try (Restorer restorer = parts.machines().restorer(original.shape());
                SnapshotStore.Held snapshot = parts.captures().now(source, caller, "sandbox.fork")) {
            Manifest manifest = snapshot.restorable();
            List<Box> forks = new CopyOnWriteArrayList<>();
            Runnable addOne = () -> {
                try {
                    forks.add(new Launcher(parts)
                            .restore(
                                    caller,
                                    copy(snapshot.id()),
                                    rules,
                                    manifest,
                                    () -> restorer.restore(snapshot.capture()),
                                    live -> {}));
                } catch (GloveboxException e) {
                    onFailure.accept(e);
                }
            };
            AtomicReference<@Nullable RuntimeException> failure = new AtomicReference<>();
            Parallel.each(IntStream.range(0, count).boxed().toList(), RESTORES_AT_ONCE, index -> {
                try {
                    if (failure.get() == null) {
                        addOne.run();
                    }
                } catch (RuntimeException e) {
                    failure.compareAndSet(null, e);
                }
            });
            RuntimeException failed = failure.get();
            if (failed != null) {
                forks.forEach(fork -> parts.lifecycle().remove(fork, caller, "another fork of the same call failed"));
                throw failed;
            }
            return List.copyOf(forks);
        }
    }

    private SandboxRecord copy(String snapshot) {
        Instant now = parts.clock().instant();
        return new SandboxRecord(
                new SandboxRecord.Identity(
                        Ids.next(), null, original.owner(), original.identity().labels(), now, snapshot, original.id()),
                original.shape(),
                original.defaults(),
                original.policy(),
                original.schedule().restartedAt(now),
                snapshot,
                Status.starting(snapshot));
    }
}
