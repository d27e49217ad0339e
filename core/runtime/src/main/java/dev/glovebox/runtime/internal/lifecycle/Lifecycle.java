package dev.glovebox.runtime.internal.lifecycle;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.Recovery;
import dev.glovebox.api.SandboxState;
import dev.glovebox.api.Usage;
import dev.glovebox.api.support.Errors;
import dev.glovebox.channel.FileChanges;
import dev.glovebox.channel.Guest;
import dev.glovebox.egress.proxy.Egress;
import dev.glovebox.egress.proxy.Gate;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.runtime.internal.access.Ownership;
import dev.glovebox.runtime.internal.access.RuntimeAudit;
import dev.glovebox.runtime.internal.diff.Layer;
import dev.glovebox.runtime.internal.machine.MachineFactory;
import dev.glovebox.runtime.internal.machine.MachineFactory.Started;
import dev.glovebox.runtime.internal.machine.MachineShape;
import dev.glovebox.runtime.internal.machine.WarmPool;
import dev.glovebox.runtime.internal.snapshot.SnapshotManifest;
import dev.glovebox.runtime.internal.snapshot.SnapshotRecord;
import dev.glovebox.runtime.internal.snapshot.SnapshotStore;
import dev.glovebox.runtime.internal.volume.VolumeTransfers;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes every change to a sandbox's record. Each change takes effect at one write to the database: a daemon that is
 * killed before the write finds the old state whole, and one that is killed after it finds the new state.
 */
public final class Lifecycle {
    private static final Logger LOG = LoggerFactory.getLogger(Lifecycle.class);

    /** The failures of a restore that say nothing against the snapshot's files. Those are checked again on their own. */
    private static final Set<ErrorCode> MEMORY_FAILURES = Set.of(
            ErrorCode.SNAPSHOT_INCOMPATIBLE,
            ErrorCode.SNAPSHOT_DAMAGED,
            ErrorCode.ENGINE_FAILED,
            ErrorCode.GUEST_FAILED);

    private final SandboxRegistry registry;
    private final MachineFactory machines;
    private final WarmPool pool;
    private final SnapshotStore snapshots;
    private final VolumeTransfers volumes;
    private final Deadlines deadlines;
    private final Egress egress;
    private final Ledger ledger;
    private final RuntimeAudit audit;
    private final Remains remains;
    private final Clock clock;

    public Lifecycle(
            SandboxRegistry registry,
            MachineFactory machines,
            WarmPool pool,
            SnapshotStore snapshots,
            VolumeTransfers volumes,
            Deadlines deadlines,
            Egress egress,
            Ledger ledger,
            Clock clock) {
        this.registry = registry;
        this.machines = machines;
        this.pool = pool;
        this.snapshots = snapshots;
        this.volumes = volumes;
        this.deadlines = deadlines;
        this.egress = egress;
        this.ledger = ledger;
        this.audit = new RuntimeAudit(ledger);
        this.remains = new Remains(machines, snapshots, clock);
        this.clock = clock;
    }

    /** What the sandbox may do, under its key's current policy. */
    public EffectivePolicy policyOf(SandboxRecord record) {
        return EffectivePolicy.of(ledger, record.owner(), record.policy());
    }

    /** The policy that a sandbox would have with this own policy. Throws if egress could not enforce it. */
    public EffectivePolicy checkedPolicy(Principal owner, SandboxRecord.OwnPolicy own) {
        EffectivePolicy policy = EffectivePolicy.of(ledger, owner, own);
        egress.check(policy.judge());
        return policy;
    }

    /**
     * Admits and starts a new sandbox. After a failure nothing of it is left.
     *
     * @param from the snapshot that the machine is restored from, or null for a fresh boot
     */
    public SandboxEntry create(
            Principal caller,
            SandboxRecord record,
            EffectivePolicy policy,
            @Nullable SnapshotManifest from,
            Supplier<Started> machine,
            Consumer<Guest> prepare) {
        MachineShape shape = record.shape();
        policy.require(shape);
        policy.require(record.schedule());
        SandboxEntry entry = registry.admit(record, policy.limits());
        entry.change(() -> {
            try {
                volumes.claim(entry.id(), shape);
                audit.record(RuntimeAudit.event(caller, "sandbox.create", entry.id(), shape.imageName())
                        .policy(policy.judge().digest())
                        .detail("isolation", shape.isolation())
                        .detail("from", record.identity().from())
                        .detail("parent", record.identity().parent()));
                if (from != null) {
                    deadlines.reset(entry.id(), from.deadlines());
                }
                run(entry, record, machine.get(), from == null ? null : from.id(), null, prepare);
            } catch (RuntimeException e) {
                discard(entry);
                throw e;
            }
        });
        return entry;
    }

    /**
     * Gives the sandbox a new machine, in place of any that it has. After a failure the new machine is gone and the
     * sandbox is as it was.
     *
     * @param next the record to store, except for its status
     * @param snapshot the snapshot that the machine was restored from
     * @param recovery what this brings back of a lost sandbox
     */
    private void run(
            SandboxEntry entry,
            SandboxRecord next,
            Started started,
            @Nullable String snapshot,
            @Nullable Recovery recovery,
            Consumer<Guest> prepare) {
        Status before = entry.record().status();
        GuestSession session = null;
        try {
            session = attach(started, next, snapshot != null);
            prepare.accept(session.guest);
            String saved = snapshot == null ? next.status().saved() : snapshot;
            registry.save(entry, next.with(before.running(started.id(), saved, recovery)));
        } catch (RuntimeException e) {
            if (session != null) {
                session.close(entry.notRunning());
            }
            started.machine().destroy();
            throw e;
        }
        String rolledBack = "Sandbox %s was rolled back during this call. Make the call again.".formatted(entry.id());
        end(entry, Errors.conflict(rolledBack));
        entry.unsavedFiles().markSaved(clock.instant());
        watch(entry, session);
        dropLostDisk(next.shape(), before);
    }

    private void dropLostDisk(MachineShape shape, Status former) {
        if (former.state() == SandboxState.LOST && former.machine() != null) {
            machines.reap(shape.isolation(), former.machine());
        }
    }

    private GuestSession attach(Started started, SandboxRecord record, boolean restored) {
        Gate gate = egress.gate(record.id(), record.owner(), policyOf(record).judge());
        return GuestSession.attach(started, record, gate, restored);
    }

    private void watch(SandboxEntry entry, GuestSession session) {
        entry.setSession(session);
        entry.activity().markUsed();
        session.watch(cause -> lose(entry, session, cause));
    }

    /** Takes over the machine that an earlier daemon left running. */
    public void adopt(SandboxEntry entry) {
        entry.change(() -> {
            SandboxRecord record = entry.record();
            Optional<Started> found = Optional.empty();
            try {
                found = machines.adopt(Objects.requireNonNull(record.status().machine()), record.shape());
                if (found.isPresent()) {
                    found.get().machine().wake();
                    entry.unsavedFiles().markSaved(remains.ofSnapshot(record).filesFrom());
                    watch(entry, attach(found.get(), record, false));
                } else {
                    markLost(entry, "its engine ended while no daemon ran, as it does when the host restarts");
                }
            } catch (RuntimeException e) {
                found.ifPresent(started -> started.machine().halt());
                markLost(entry, "it could not be taken over: " + e.getMessage());
            }
        });
    }

    /** Leaves the sandbox to the next daemon. A sandbox of one of Glovebox's own services is removed instead. */
    public void release(SandboxEntry entry, GloveboxException reason) {
        entry.change(() -> {
            if (Ownership.isInternal(entry.record().owner())) {
                discard(entry);
            } else {
                deadlines.store(entry.id());
                Optional.ofNullable(entry.session()).ifPresent(session -> session.close(reason));
            }
        });
    }

    /** Ends a sandbox whose engine or guest agent has failed. Calls in progress fail at once, whoever holds the lock. */
    public void lose(SandboxEntry entry, GuestSession session, String cause) {
        SandboxRecord record = entry.record();
        Status status = record.state() == SandboxState.RUNNING ? remains.afterLoss(record, cause) : record.status();
        session.close(status.notRunning(entry.id()));
        try {
            entry.change(() -> {
                if (session.equals(entry.session())) {
                    markLost(entry, cause);
                }
            });
        } catch (GloveboxException e) {
            LOG.debug("Sandbox {} was removed as it failed", entry.id(), e);
        }
    }

    /** Until the loss is stored, the record names the machine, so no daemon deletes its disk. */
    private void markLost(SandboxEntry entry, String cause) {
        LOG.warn("Sandbox {} is lost: {}", entry.id(), cause);
        SandboxRecord lost = entry.record().with(remains.afterLoss(entry.record(), cause));
        GuestSession session = entry.session();
        try {
            if (session != null) {
                entry.setSession(null);
                session.close(lost.status().notRunning(entry.id()));
                session.machine.halt();
            }
            storeLoss(entry, lost);
        } catch (RuntimeException e) {
            // The sandbox is lost whether or not that can be stored, and the next daemon will find the same.
            entry.setRecord(lost);
            LOG.warn("Could not store the loss of sandbox {}", entry.id(), e);
        }
        try {
            audit(
                    RuntimeAudit.DAEMON,
                    "sandbox.lost",
                    entry,
                    cause,
                    entry.record().status().recovery());
        } catch (RuntimeException e) {
            LOG.warn("Could not audit the loss of sandbox {}", entry.id(), e);
        }
    }

    private void storeLoss(SandboxEntry entry, SandboxRecord lost) {
        if (lost.status().machine() == null) {
            registry.save(entry, lost);
        } else {
            remains.salvage(lost, status -> registry.save(entry, lost.with(status)));
        }
    }

    private void audit(
            Principal caller, String action, SandboxEntry entry, String subject, @Nullable Recovery recovery) {
        audit.record(RuntimeAudit.event(caller, action, entry.id(), subject)
                .detail("filesFrom", recovery == null ? null : recovery.filesFrom())
                .detail("processes", recovery == null ? null : recovery.processes()));
    }

    private static void end(SandboxEntry entry, GloveboxException reason) {
        GuestSession session = entry.session();
        if (session != null) {
            entry.setSession(null);
            session.close(reason);
            session.machine.destroy();
        }
    }

    /** Waits for any change of state in progress, and resumes the sandbox if it was paused for being idle. */
    public GuestLease lease(SandboxEntry entry, Principal caller) {
        return entry.locked(() -> {
            if (entry.record().status().pausedBy() == Status.PauseCause.IDLENESS) {
                resume(entry, caller, false);
            }
            return new GuestLease(entry, entry.running());
        });
    }

    /**
     * Captures a sandbox that runs on, which resumes from there if it is lost. The caller holds the lock.
     *
     * @param audited writes the audit record, once the capture is whole
     */
    public SnapshotStore.Held capture(SandboxEntry entry, SnapshotRecord draft, Runnable audited) {
        GuestSession session = entry.running();
        SnapshotStore.Held snapshot = snapshots.add(
                draft,
                deadlines.remaining(entry.id()),
                folder -> whileFrozen(entry, session, draft.id(), () -> session.machine.capture(folder)),
                audited);
        try {
            if (draft.listed() || losesFilesWithEngine(entry)) {
                setResumePoint(entry, draft);
            }
            return snapshot;
        } catch (RuntimeException e) {
            snapshot.close();
            throw e;
        }
    }

    private void whileFrozen(SandboxEntry entry, GuestSession session, String capture, Runnable work) {
        mark(entry, session, capture);
        try {
            session.guest.beforeCapture();
            work.run();
        } finally {
            session.guest.afterCapture();
        }
    }

    private void mark(SandboxEntry entry, GuestSession session, String capture) {
        if (losesFilesWithEngine(entry)) {
            FileChanges.mark(session.guest, capture);
        }
    }

    private void setResumePoint(SandboxEntry entry, SnapshotRecord snapshot) {
        Status status = entry.record().status();
        Status next = status.running(Objects.requireNonNull(status.machine()), snapshot.id(), status.recovery());
        registry.save(entry, entry.record().with(next));
        entry.unsavedFiles().markSaved(snapshot.createdAt());
    }

    /** False too for the sandboxes of Glovebox's own services, which are never brought back. */
    public boolean losesFilesWithEngine(SandboxEntry entry) {
        return !machines.keepsFiles(entry.record().shape())
                && !Ownership.isInternal(entry.record().owner());
    }

    public boolean needsRecoveryPoints(SandboxEntry entry) {
        return losesFilesWithEngine(entry) && !entry.unsavedFiles().isThrowaway();
    }

    /** Takes an unlisted capture in place of the last. Calls wait for the freeze, but not while the files are synced. */
    public void renewRecoveryPoint(SandboxEntry entry, GuestSession session) {
        SandboxRecord record = entry.record();
        SnapshotRecord draft = record.draftSnapshot(Ids.next(), SnapshotRecord.Kind.UNLISTED, null, clock.instant());
        Usage usage = session.usage();
        machines.requireRoom(
                usage.disk() + Math.min(usage.memory(), record.shape().memory()));
        Map<Integer, Duration> remaining = new HashMap<>();
        var captured = new AtomicReference<Status>();
        Consumer<Path> work = folder -> entry.change(() -> {
            if (!session.equals(entry.session())) {
                throw entry.notRunning();
            }
            captured.set(entry.record().status());
            remaining.putAll(deadlines.remaining(entry.id()));
            captureUnnoticed(entry, session, draft.id(), folder);
        });
        try (var _ = snapshots.add(draft, remaining, work)) {
            entry.change(() -> {
                // A snapshot, pause or rollback in the meantime is newer.
                if (entry.record().status().equals(captured.get())) {
                    setResumePoint(entry, draft);
                }
            });
        }
    }

    /** The capture counts against no command's timeout and no idle time, and a suspended engine stays so. */
    private void captureUnnoticed(SandboxEntry entry, GuestSession session, String id, Path folder) {
        boolean suspended = session.isSuspended();
        Duration cpuTime = session.usage().cpuTime();
        session.wake();
        try {
            whileFrozen(entry, session, id, () -> {
                Instant frozenAt = clock.instant();
                try {
                    session.machine.capture(folder);
                } finally {
                    Duration frozen = Duration.between(frozenAt, clock.instant());
                    entry.unsavedFiles().setLastFreeze(frozen);
                    deadlines.postpone(entry.id(), frozen);
                }
            });
        } finally {
            entry.activity().discount(session.usage().cpuTime().minus(cpuTime));
            if (suspended) {
                session.suspend();
            }
        }
    }

    /** Sets the snapshot that stands for "creation" in a diff. The caller holds the lock. */
    public void setBaseline(SandboxEntry entry, String snapshot) {
        registry.save(entry, entry.record().withBaseline(snapshot));
    }

    /** False if it was paused already. A pause for idleness then takes the new cause, so that no call wakes it. */
    public boolean pause(SandboxEntry entry, Principal caller, Status.PauseCause cause) {
        return entry.locked(() -> {
            Status status = entry.record().status();
            if (status.state() == SandboxState.PAUSED) {
                if (status.pausedBy() == Status.PauseCause.IDLENESS) {
                    Status paused = status.paused(Objects.requireNonNull(status.saved()), cause);
                    registry.save(entry, entry.record().with(paused));
                }
                return false;
            }
            GuestSession session = entry.running();
            Integer quota = cause == Status.PauseCause.REQUEST || cause == Status.PauseCause.FILES_ONLY
                    ? policyOf(entry.record()).limits().paused()
                    : null;
            registry.within(entry, SandboxState.PAUSED, quota, () -> {
                Status paused = status.paused(Ids.next(), cause);
                deadlines.store(entry.id());
                saveAndEnd(
                        entry,
                        session,
                        paused,
                        () -> audit.record(caller, "sandbox.pause", entry.id(), String.valueOf(paused.reason())));
            });
            return true;
        });
    }

    /** The session ends before the capture, so that nothing is acknowledged or sent out that the capture lacks. */
    private void saveAndEnd(SandboxEntry entry, GuestSession session, Status paused, Runnable audited) {
        String id = Objects.requireNonNull(paused.saved());
        SnapshotRecord draft = entry.record().draftSnapshot(id, SnapshotRecord.Kind.UNLISTED, null, clock.instant());
        GloveboxException reason = paused.notRunning(entry.id());
        try {
            mark(entry, session, id);
            session.guest.beforeCapture();
            session.close(reason);
            try (var held = snapshots.add(draft, deadlines.remaining(entry.id()), session.machine::capture, audited)) {
                registry.save(entry, entry.record().with(paused));
                entry.unsavedFiles().markSaved(draft.createdAt());
                end(entry, reason);
            }
        } catch (RuntimeException e) {
            if (entry.record().state() == SandboxState.RUNNING) {
                session.close(reason);
                reattach(entry, session);
            }
            throw e;
        }
    }

    private void reattach(SandboxEntry entry, GuestSession closed) {
        try {
            watch(entry, attach(closed.started, entry.record(), false));
        } catch (RuntimeException e) {
            markLost(entry, "it did not answer after a failed pause: " + e.getMessage());
        }
    }

    /**
     * Starts a paused sandbox again, or a lost one from its newest saved state. False if it was running already.
     *
     * @param filesOnly whether to boot afresh, with the sandbox's files and without its memory
     */
    public boolean resume(SandboxEntry entry, Principal caller, boolean filesOnly) {
        return entry.locked(() -> {
            Status status = entry.record().status();
            if (status.state() == SandboxState.RUNNING) {
                return false;
            }
            if (status.state() == SandboxState.LOST) {
                withinRunningQuota(entry, () -> recover(entry, caller, filesOnly));
                return true;
            }
            if (status.saved() == null) {
                throw entry.notRunning();
            }
            try (SnapshotStore.Held snapshot = snapshots.hold(status.saved())) {
                if (filesOnly || status.pausedBy() == Status.PauseCause.FILES_ONLY) {
                    withinRunningQuota(entry, () -> reboot(entry, caller, snapshot, null));
                    return true;
                }
                var _ = snapshot.restorable();
                withinRunningQuota(entry, () -> {
                    audit.record(caller, "sandbox.resume", entry.id(), snapshot.id());
                    restore(entry, snapshot, null, _ -> {});
                });
                return true;
            }
        });
    }

    /** Gives up the processes if it must, but never goes back to older files: the newest would then be deleted. */
    private void recover(SandboxEntry entry, Principal caller, boolean filesOnly) {
        SandboxRecord lost = entry.record();
        if (lost.status().machine() != null) {
            // Looked for again, since a home from a backup has the record without the disk.
            storeLoss(
                    entry,
                    lost.with(
                            remains.afterLoss(lost, String.valueOf(lost.status().lostBecause()))));
        }
        SandboxRecord record = entry.record();
        Recovery outlook = Objects.requireNonNullElseGet(record.status().recovery(), () -> remains.ofSnapshot(record));
        String source = Remains.source(record);
        try (SnapshotStore.Held snapshot = source == null ? null : snapshots.hold(source)) {
            boolean memoryFirst = !filesOnly && outlook.processes();
            if (snapshot != null && memoryFirst && recoverMemory(entry, caller, snapshot, outlook)) {
                return;
            }
            try {
                reboot(entry, caller, snapshot, new Recovery(outlook.filesFrom(), false));
            } catch (GloveboxException e) {
                // More files than a fresh boot takes can come back only with the memory.
                if (e.code() != ErrorCode.TOO_LARGE
                        || memoryFirst
                        || snapshot == null
                        || record.status().saved() == null
                        || !recoverMemory(entry, caller, snapshot, new Recovery(outlook.filesFrom(), true))) {
                    throw e;
                }
            }
        }
    }

    private boolean recoverMemory(
            SandboxEntry entry, Principal caller, SnapshotStore.Held snapshot, Recovery recovery) {
        SnapshotManifest manifest;
        try {
            manifest = snapshot.restorable();
            restore(entry, snapshot, recovery, _ -> audit(caller, "sandbox.resume", entry, snapshot.id(), recovery));
        } catch (GloveboxException e) {
            if (!MEMORY_FAILURES.contains(e.code())) {
                throw e;
            }
            LOG.warn("Sandbox {} comes back without its processes: {}", entry.id(), e.getMessage());
            return false;
        }
        deadlines.reset(entry.id(), manifest.deadlines());
        return true;
    }

    public void rollback(SandboxEntry entry, Principal caller, String idOrName) {
        try (SnapshotStore.Held snapshot = snapshots.hold(caller, idOrName)) {
            entry.change(() -> rollback(entry, caller, snapshot));
        }
    }

    private void rollback(SandboxEntry entry, Principal caller, SnapshotStore.Held snapshot) {
        SandboxRecord record = entry.record();
        MachineShape shape = record.shape();
        MachineShape saved = snapshot.record().shape();
        if (!saved.equals(shape)) {
            throw new GloveboxException(ErrorCode.SNAPSHOT_INCOMPATIBLE, """
                    Snapshot %s (%s) is of a machine with another level, image, size or volumes than sandbox %s (%s). \
                    Start a sandbox from it with: glovebox create --from %s""".formatted(
                            snapshot.id(), saved.isolation(), entry.id(), shape.isolation(), snapshot.id()));
        }
        SnapshotManifest manifest = snapshot.restorable();
        audit.record(caller, "sandbox.rollback", entry.id(), snapshot.id());
        // Two machines must not write to one volume. A pause keeps the present state in case the restore fails.
        if (shape.writableVolume().isPresent() && record.state() == SandboxState.RUNNING) {
            saveAndEnd(entry, entry.running(), record.status().paused(Ids.next(), Status.PauseCause.REQUEST), () -> {});
        }
        withinRunningQuota(entry, () -> restore(entry, snapshot, null, _ -> {}));
        deadlines.reset(entry.id(), manifest.deadlines());
    }

    private void withinRunningQuota(SandboxEntry entry, Runnable start) {
        Integer quota = policyOf(entry.record()).limits().running();
        registry.within(entry, SandboxState.RUNNING, quota, () -> {
            volumes.requireNoOverlap(entry.id(), entry.record().shape());
            start.run();
        });
    }

    private void restore(
            SandboxEntry entry, SnapshotStore.Held snapshot, @Nullable Recovery recovery, Consumer<Guest> prepare) {
        SandboxRecord next = entry.record().resumedAt(clock.instant());
        run(entry, next, machines.restore(next.shape(), snapshot.capture()), snapshot.id(), recovery, prepare);
    }

    /** Boots afresh, with a snapshot's files if there is one. */
    private void reboot(
            SandboxEntry entry, Principal caller, SnapshotStore.@Nullable Held snapshot, @Nullable Recovery recovery) {
        SandboxRecord next = entry.record().resumedAt(clock.instant());
        MachineShape shape = next.shape();
        Path disk = snapshot != null
                        && machines.keepsFiles(shape)
                        && snapshot.record().shape().equals(shape)
                ? snapshot.wholeCapture()
                : null;
        Path layer = snapshot == null || disk != null ? null : snapshot.layer();
        Started started = disk == null ? pool.take(shape, Progress.NONE) : machines.boot(shape, disk);
        run(entry, next, started, null, recovery, guest -> {
            if (layer != null) {
                Layer.apply(layer, guest.files(null, null));
            }
            if (snapshot == null || snapshot.id().equals(next.baseline())) {
                guest.provideDirectory(next.defaults().user(), next.defaults().workdir());
            }
            audit(
                    caller,
                    "sandbox.resume",
                    entry,
                    snapshot == null ? "a fresh boot" : snapshot.id() + ", files only",
                    recovery);
            deadlines.forget(entry.id());
        });
    }

    /** Adds to the lifetime. A lifetime that has ended is counted from now. */
    public void extend(SandboxEntry entry, Principal caller, Duration more) {
        entry.change(() -> {
            Instant end = entry.record().schedule().expiresAt();
            if (end == null) {
                throw Errors.conflict("Sandbox %s has no lifetime to extend: it runs until it is paused or removed."
                        .formatted(entry.id()));
            }
            Instant now = clock.instant();
            expireAt(entry, caller, (end.isAfter(now) ? end : now).plus(more));
        });
    }

    public void expireAfter(SandboxEntry entry, Principal caller, Duration lifetime) {
        entry.change(() -> expireAt(entry, caller, clock.instant().plus(lifetime)));
    }

    private void expireAt(SandboxEntry entry, Principal caller, Instant end) {
        Schedule schedule = entry.record().schedule().endingAt(end, clock.instant());
        policyOf(entry.record()).require(schedule);
        audit.record(caller, "sandbox.extend", entry.id(), "until " + end);
        registry.save(entry, entry.record().with(schedule));
    }

    public void setPolicy(SandboxEntry entry, Principal caller, SandboxRecord.OwnPolicy own) {
        entry.change(() -> {
            if (entry.record().policy().byOperator() && !own.byOperator()) {
                throw Errors.forbidden("The operator set this sandbox's policy. Ask the operator to change it.");
            }
            SandboxRecord next = entry.record().with(own);
            EffectivePolicy policy = policyOf(next);
            policy.levels(List.of(next.shape().isolation()));
            egress.check(policy.judge());
            audit.record(RuntimeAudit.event(caller, "policy.set", entry.id(), "")
                    .policy(policy.judge().digest()));
            registry.save(entry, next);
            if (entry.session() != null) {
                entry.running().apply(policy.judge());
            }
        });
    }

    /** Cuts off the egress of a revoked key's sandboxes. */
    public void cutOff(String key) {
        for (SandboxEntry entry : registry.entries()) {
            GuestSession session = entry.session();
            if (session != null && entry.record().owner().id().equals(key)) {
                session.gate.setPolicies(policyOf(entry.record()).judge());
            }
        }
    }

    public void remove(SandboxEntry entry, Principal caller, String why) {
        entry.change(() -> {
            machines.makeRoom();
            audit.record(caller, "sandbox.remove", entry.id(), why);
            discard(entry);
        });
    }

    /** Removes a sandbox and all that only it uses. */
    private void discard(SandboxEntry entry) {
        Status before = entry.record().status();
        if (entry.session() != null && entry.record().shape().writableVolume().isPresent()) {
            try {
                entry.running().guest.beforeCapture();
            } catch (GloveboxException e) {
                LOG.warn("Sandbox {} did not flush its volumes: {}", entry.id(), e.getMessage());
            }
        }
        registry.erase(entry);
        try {
            end(entry, entry.notRunning());
            dropLostDisk(entry.record().shape(), before);
            deadlines.forget(entry.id());
            ledger.approvals().forget(entry.id());
        } finally {
            volumes.release(entry.id());
            registry.forget(entry);
            snapshots.sweep();
        }
    }
}
