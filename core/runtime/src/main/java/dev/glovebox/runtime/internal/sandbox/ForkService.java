package dev.glovebox.runtime.internal.sandbox;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Principal;
import dev.glovebox.api.support.Errors;
import dev.glovebox.runtime.internal.lifecycle.EffectivePolicy;
import dev.glovebox.runtime.internal.lifecycle.Lifecycle;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import dev.glovebox.runtime.internal.lifecycle.SandboxRecord;
import dev.glovebox.runtime.internal.lifecycle.SandboxRegistry;
import dev.glovebox.runtime.internal.lifecycle.Status;
import dev.glovebox.runtime.internal.machine.MachineFactory;
import dev.glovebox.runtime.internal.machine.Restorer;
import dev.glovebox.runtime.internal.snapshot.SnapshotManifest;
import dev.glovebox.runtime.internal.snapshot.SnapshotStore;
import java.time.Clock;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Starts copies of a sandbox, all from one capture. */
public final class ForkService {
    private static final int MAX_FORKS = 100;

    /** Restores keep the CPUs busy; more at once would only make each slower. */
    private static final int RESTORES_AT_ONCE = Runtime.getRuntime().availableProcessors() + 1;

    private final SandboxRegistry registry;
    private final Lifecycle lifecycle;
    private final CaptureService captures;
    private final MachineFactory machines;
    private final Clock clock;

    public ForkService(
            SandboxRegistry registry,
            Lifecycle lifecycle,
            CaptureService captures,
            MachineFactory machines,
            Clock clock) {
        this.registry = registry;
        this.lifecycle = lifecycle;
        this.captures = captures;
        this.machines = machines;
        this.clock = clock;
    }

    /**
     * Starts the forks, and tells {@code onFailure} of each that fails. If the listener throws, or there is none, this
     * throws and no fork is left.
     */
    public List<SandboxEntry> fork(
            SandboxEntry source, Principal caller, int count, @Nullable Consumer<GloveboxException> onFailure) {
        if (count < 1 || count > MAX_FORKS) {
            throw Errors.invalid("One call makes 1 to %d forks, not %d. Change --count.", MAX_FORKS, count);
        }
        SandboxRecord original = source.record();
        original.shape().writableVolume().ifPresent(mount -> {
            throw Errors.conflict(
                    "Sandbox %s writes to volume '%s', which has one writer at a time. To fork, mount it with :ro."
                            .formatted(source.id(), mount.name()));
        });
        EffectivePolicy policy = lifecycle.policyOf(original);
        registry.requireRoomToStart(original.owner(), onFailure == null ? count : 1, policy.limits());
        try (Restorer restorer = machines.restorer(original.shape());
                SnapshotStore.Held snapshot = captures.now(source, caller, "sandbox.fork")) {
            SnapshotManifest manifest = snapshot.restorable();
            Supplier<MachineFactory.Started> machine = () -> restorer.restore(snapshot.capture());
            List<SandboxEntry> forks = new CopyOnWriteArrayList<>();
            RuntimeException failure = repeat(count, () -> {
                try {
                    forks.add(lifecycle.create(
                            caller, copy(original, snapshot.id()), policy, manifest, machine, _ -> {}));
                } catch (GloveboxException e) {
                    if (onFailure == null) {
                        throw e;
                    }
                    onFailure.accept(e);
                }
            });
            if (failure != null) {
                forks.forEach(fork -> lifecycle.remove(fork, caller, "another fork of the same call failed"));
                throw failure;
            }
            return List.copyOf(forks);
        }
    }

    /** Runs the work on several threads. Returns the first failure, after which no further run begins. */
    private static @Nullable RuntimeException repeat(int count, Runnable work) {
        AtomicReference<@Nullable RuntimeException> failure = new AtomicReference<>();
        Parallel.each(Collections.nCopies(count, work), RESTORES_AT_ONCE, each -> {
            try {
                if (failure.get() == null) {
                    each.run();
                }
            } catch (RuntimeException e) {
                failure.compareAndSet(null, e);
            }
        });
        return failure.get();
    }

    private SandboxRecord copy(SandboxRecord original, String snapshot) {
        Instant now = clock.instant();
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
