package dev.glovebox.runtime.internal.lifecycle;

import com.google.common.collect.Comparators;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Rewind;
import dev.glovebox.api.Role;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxState;
import dev.glovebox.runtime.internal.machine.MachineShape;
import dev.glovebox.runtime.internal.machine.ProcessDefaults;
import dev.glovebox.runtime.internal.snapshot.SnapshotRecord;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** All that is stored about a sandbox. */
public record SandboxRecord(
        Identity identity,
        MachineShape shape,
        ProcessDefaults defaults,
        OwnPolicy policy,
        Schedule schedule,
        @Nullable String baseline,
        Status status,
        List<Rewind> rewinds) {

    private static final int MOST_REWINDS = 32;

    public SandboxRecord {
        rewinds = Objects.requireNonNullElse(rewinds, List.of()); // Records of release 0.1 lack the field.
    }

    /** The fields that never change. See {@link SandboxInfo} for {@code from} and {@code parent}. */
    public record Identity(
            String id,
            @Nullable String name,
            Principal owner,
            Map<String, String> labels,
            Instant createdAt,
            @Nullable String from,
            @Nullable String parent) {}

    /** The sandbox's own policy, if it was given one, and whether the operator wrote it. */
    public record OwnPolicy(@Nullable String text, boolean byOperator) {
        public static OwnPolicy writtenBy(Principal author, @Nullable String text) {
            return new OwnPolicy(text, author.role() == Role.OPERATOR);
        }
    }

    public String id() {
        return identity.id();
    }

    public Principal owner() {
        return identity.owner();
    }

    public SandboxState state() {
        return status.state();
    }

    SandboxRecord with(Status newStatus) {
        return new SandboxRecord(identity, shape, defaults, policy, schedule, baseline, newStatus, rewinds);
    }

    SandboxRecord with(Schedule newSchedule) {
        return new SandboxRecord(identity, shape, defaults, policy, newSchedule, baseline, status, rewinds);
    }

    SandboxRecord with(OwnPolicy newPolicy) {
        return new SandboxRecord(identity, shape, defaults, newPolicy, schedule, baseline, status, rewinds);
    }

    /** Past the limit, the oldest two become one that undoes as much as both. */
    SandboxRecord with(Rewind newest) {
        List<Rewind> all = new ArrayList<>(rewinds);
        all.add(newest);
        if (all.size() > MOST_REWINDS) {
            Instant oldest = all.removeFirst().filesFrom();
            all.set(
                    0,
                    new Rewind(
                            all.getFirst().at(),
                            Comparators.min(oldest, all.getFirst().filesFrom())));
        }
        return new SandboxRecord(identity, shape, defaults, policy, schedule, baseline, status, List.copyOf(all));
    }

    /** For a sandbox that runs again: a lifetime that has ended starts over. */
    SandboxRecord resumedAt(Instant now) {
        return schedule.hasExpired(now) ? with(schedule.restartedAt(now)) : this;
    }

    /** With the snapshot that stands for "creation" in a diff. Without one, that is the image. */
    SandboxRecord withBaseline(String snapshot) {
        return new SandboxRecord(identity, shape, defaults, policy, schedule, snapshot, status, rewinds);
    }

    /** The record of a snapshot that is about to be taken, whose size is not known yet. */
    public SnapshotRecord draftSnapshot(String id, SnapshotRecord.Kind kind, @Nullable String name, Instant now) {
        return new SnapshotRecord(id, id(), name, owner(), kind, shape, defaults, now, 0);
    }

    SandboxInfo info(@Nullable String saveFailure) {
        return new SandboxInfo(
                id(),
                identity.name(),
                state(),
                status.reason(),
                shape.isolation(),
                shape.imageName(),
                owner().name(),
                identity.labels(),
                shape.cpus(),
                shape.memory(),
                shape.disk(),
                defaults.user(),
                defaults.workdir(),
                shape.volumes(),
                identity.createdAt(),
                schedule.expiresAt(),
                schedule.onExpiry(),
                schedule.idlePause(),
                schedule.snapshotEvery(),
                identity.from(),
                identity.parent(),
                status.recovery(),
                rewinds,
                saveFailure);
    }
}
