package dev.glovebox.runtime;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SandboxState;
import dev.glovebox.egress.proxy.Egress;
import dev.glovebox.ledger.Ledger;
import java.time.Clock;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves sandboxes between states. Each move has one write to the database at which it happens: a daemon that is killed
 * before it finds the old state whole, and one that is killed after it finds the new one.
 */
final class Lifecycle {
    private static final Logger LOG = LoggerFactory.getLogger(Lifecycle.class);

    private final Registry registry;
    private final Machines machines;
    private final SnapshotStore snapshots;
    private final VolumeStore volumes;
    private final Deadlines deadlines;
    private final Egress egress;
    private final Ledger ledger;
    private final Trail trail;
    private final Clock clock;

    Lifecycle(
            Registry registry,
            Machines machines,
            SnapshotStore snapshots,
            VolumeStore volumes,
            Deadlines deadlines,
            Egress egress,
            Ledger ledger,
            Clock clock) {
        this.registry = registry;
        this.machines = machines;
        this.snapshots = snapshots;
        this.volumes = volumes;
        this.deadlines = deadlines;
        this.egress = egress;
        this.ledger = ledger;
        this.trail = new Trail(ledger);
        this.clock = clock;
    }

    /**
     * Makes a new machine the sandbox's own, in place of any that it has. After a failure the new machine is gone and
     * the sandbox is as it was. The caller holds the lock.
     *
     * @param next the record to store, but for its status
     * @param snapshot the one that the machine was restored from
     */
    void run(Box box, SandboxRecord next, Machines.Started started, @Nullable String snapshot, Consumer<Live> prepare) {
        Live live = null;
        try {
            live = attach(started, next, snapshot != null);
            prepare.accept(live);
            String saved = snapshot == null ? next.status().saved() : snapshot;
            registry.save(box, next.with(box.record.status().running(started.id(), saved)));
        } catch (RuntimeException e) {
            if (live != null) {
                live.close(box.notRunning());
            }
            started.machine().destroy();
            throw e;
        }
        end(box, rolledBack(box));
        watch(box, live);
    }

    private Live attach(Machines.Started started, SandboxRecord record, boolean restored) {
        return Live.attach(
                started,
                record,
                egress.gate(
                        record.id(), record.owner(), Rules.of(ledger, record).judge()),
                restored);
    }

    private void watch(Box box, Live live) {
        box.live = live;
        box.usedAt = clock.instant();
        live.watch(cause -> lose(box, live, cause));
    }

    /** Takes over the machine that an earlier daemon left running. */
    void adopt(Box box) {
        box.change(() -> {
            Optional<Machines.Started> found = Optional.empty();
            try {
                found = machines.adopt(
                        Objects.requireNonNull(box.record.status().machine()), box.record.shape());
                if (found.isPresent()) {
                    found.get().machine().wake();
                    watch(box, attach(found.get(), box.record, false));
                } else {
                    markLost(box, "its engine ended while no daemon ran, as it does when the host restarts");
                }
            } catch (RuntimeException e) {
                found.ifPresent(started -> started.machine().destroy());
                markLost(box, "it could not be taken over: " + e.getMessage());
            }
        });
    }

    /** Ends a sandbox whose engine or agent has failed. Calls in progress fail at once, whoever holds the lock. */
    void lose(Box box, Live live, String cause) {
        live.close(Box.notRunning(
                box.id(),
                new Status(SandboxState.LOST, null, box.record.status().saved(), null, cause)));
        try {
            box.change(() -> {
                if (live.equals(box.live)) {
                    markLost(box, cause);
                }
            });
        } catch (GloveboxException e) {
            LOG.debug("Sandbox {} was removed as it failed", box.id(), e);
        }
    }

    private void markLost(Box box, String cause) {
        LOG.warn("Sandbox {} is lost: {}", box.id(), cause);
        SandboxRecord lost = box.record.with(box.record.status().lost(cause));
        end(box, Box.notRunning(box.id(), lost.status()));
        try {
            registry.save(box, lost);
            trail.record(Trail.DAEMON, "sandbox.lost", box.id(), cause);
        } catch (RuntimeException e) {
            // It is lost whether or not that can be written down, and the next daemon will find so too.
            box.record = lost;
            LOG.warn("Could not record the loss of sandbox {}", box.id(), e);
        }
    }

    private static void end(Box box, GloveboxException reason) {
        Live live = box.live;
        if (live != null) {
            box.live = null;
            live.close(reason);
            live.machine.destroy();
        }
    }

    /** The running sandbox, woken if it was paused for being idle. The caller holds the lock. */
    Live awake(Box box, Principal caller) {
        if (box.record.status().pausedBy() == Status.PauseCause.IDLENESS) {
            resume(box, caller);
        }
        return box.running();
    }

    /** Takes a snapshot of a sandbox that runs on. The caller holds the lock. */
    SnapshotStore.Held capture(Box box, String id, SnapshotRecord.Kind kind, @Nullable String name) {
        Live live = box.running();
        return snapshots.add(draft(box, id, kind, name), deadlines.remaining(box.id()), folder -> {
            try {
                live.guest.beforeCapture();
                live.machine.capture(folder);
            } finally {
                live.guest.afterCapture();
            }
        });
    }

    private SnapshotRecord draft(Box box, String id, SnapshotRecord.Kind kind, @Nullable String name) {
        SandboxRecord record = box.record;
        return new SnapshotRecord(
                id, record.id(), name, record.owner(), kind, record.shape(), record.defaults(), clock.instant(), 0);
    }

    boolean pause(Box box, Principal caller, Status.PauseCause cause) {
        return box.locked(() -> {
            Status status = box.record.status();
            if (status.state() == SandboxState.PAUSED) {
                if (status.pausedBy() == Status.PauseCause.IDLENESS) {
                    registry.save(box, box.record.with(status.paused(Objects.requireNonNull(status.saved()), cause)));
                }
                return false;
            }
            Live live = box.running();
            Integer quota = cause == Status.PauseCause.REQUEST || cause == Status.PauseCause.FILES_ONLY
                    ? Rules.of(ledger, box.record).limits().paused()
                    : null;
            registry.within(box, SandboxState.PAUSED, quota, () -> {
                Status paused = status.paused(Ids.next(), cause);
                trail.record(caller, "sandbox.pause", box.id(), String.valueOf(paused.reason()));
                deadlines.store(box.id());
                save(box, live, paused);
            });
            return true;
        });
    }

    /** The session ends before the capture, so that nothing is acknowledged or sent out that the capture lacks. */
    private void save(Box box, Live live, Status paused) {
        SnapshotRecord draft = draft(box, Objects.requireNonNull(paused.saved()), SnapshotRecord.Kind.UNLISTED, null);
        GloveboxException reason = Box.notRunning(box.id(), paused);
        try {
            live.guest.beforeCapture();
            live.close(reason);
            try (var held = snapshots.add(draft, deadlines.remaining(box.id()), live.machine::capture)) {
                registry.save(box, box.record.with(paused));
                end(box, reason);
            }
        } catch (RuntimeException e) {
            if (box.record.state() == SandboxState.RUNNING) {
                live.close(reason);
                reattach(box, live);
            }
            throw e;
        }
    }

    private void reattach(Box box, Live closed) {
        try {
            watch(box, attach(new Machines.Started(closed.machineId, closed.machine), box.record, false));
        } catch (RuntimeException e) {
            markLost(box, "it did not answer after a failed pause: " + e.getMessage());
        }
    }

    /** Starts a paused sandbox again, or a lost one at its last snapshot. */
    boolean resume(Box box, Principal caller) {
        return box.locked(() -> {
            String saved = box.record.status().saved();
            if (box.record.state() == SandboxState.RUNNING) {
                return false;
            }
            if (saved == null) {
                throw box.notRunning();
            }
            try (SnapshotStore.Held snapshot = snapshots.hold(saved)) {
                Manifest manifest = snapshot.restorable();
                boolean lost = box.record.state() == SandboxState.LOST;
                restore(box, snapshot, () -> trail.record(caller, "sandbox.resume", box.id(), saved));
                if (lost) {
                    deadlines.reset(box.id(), manifest.deadlines());
                }
            }
            return true;
        });
    }

    void rollback(Box box, Principal caller, SnapshotStore.Held snapshot) {
        box.change(() -> {
            Shape shape = box.record.shape();
            if (!snapshot.record.shape().equals(shape)) {
                throw new GloveboxException(ErrorCode.SNAPSHOT_INCOMPATIBLE, """
                        Snapshot %s (%s) is of a machine with another level, image, size or volumes than sandbox %s (%s). \
                        Start a sandbox from it with: glovebox create --from %s""".formatted(
                                snapshot.id(),
                                snapshot.record.shape().isolation(),
                                box.id(),
                                shape.isolation(),
                                snapshot.id()));
            }
            Manifest manifest = snapshot.restorable();
            trail.record(caller, "sandbox.rollback", box.id(), snapshot.id());
            // Two machines must not write to one volume. A pause keeps the present state in case the restore fails.
            if (shape.writableVolume().isPresent() && box.record.state() == SandboxState.RUNNING) {
                save(box, box.running(), box.record.status().paused(Ids.next(), Status.PauseCause.REQUEST));
            }
            restore(box, snapshot, () -> {});
            deadlines.reset(box.id(), manifest.deadlines());
        });
    }

    private void restore(Box box, SnapshotStore.Held snapshot, Runnable audit) {
        registry.within(
                box, SandboxState.RUNNING, Rules.of(ledger, box.record).limits().running(), () -> {
                    audit.run();
                    SandboxRecord next = box.record.with(box.record.schedule().resumedAt(clock.instant()));
                    run(box, next, machines.restore(next.shape(), snapshot.capture()), snapshot.id(), live -> {});
                });
    }

    private static GloveboxException rolledBack(Box box) {
        return new GloveboxException(
                ErrorCode.CONFLICT,
                "Sandbox %s was rolled back during this call. Make the call again.".formatted(box.id()));
    }

    void remove(Box box, Principal caller, String why) {
        box.change(() -> {
            machines.makeRoom();
            trail.record(caller, "sandbox.remove", box.id(), why);
            discard(box);
        });
    }

    /** Removes a sandbox and all that only it uses. The caller holds the lock. */
    void discard(Box box) {
        if (box.live != null && box.record.shape().writableVolume().isPresent()) {
            try {
                box.running().guest.beforeCapture();
            } catch (GloveboxException e) {
                LOG.warn("Sandbox {} did not flush its volumes: {}", box.id(), e.getMessage());
            }
        }
        registry.erase(box);
        try {
            end(box, box.notRunning());
            deadlines.forget(box.id());
            ledger.approvals().forget(box.id());
        } finally {
            volumes.release(box.id());
            registry.forget(box);
            snapshots.sweep();
        }
    }
}
