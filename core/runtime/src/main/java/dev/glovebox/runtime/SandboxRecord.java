package dev.glovebox.runtime;

import dev.glovebox.api.Principal;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxState;
import java.time.Instant;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All that is stored about a sandbox. */
record SandboxRecord(
        Identity identity,
        Shape shape,
        CommandDefaults defaults,
        OwnPolicy policy,
        Schedule schedule,
        @Nullable String baseline,
        Status status) {

    /** What never changes. See {@link SandboxInfo} for {@code from} and {@code parent}. */
    record Identity(
            String id,
            @Nullable String name,
            Principal owner,
            Map<String, String> labels,
            Instant createdAt,
            @Nullable String from,
            @Nullable String parent) {}

    /** The sandbox's own policy, if it was given one, and whether the operator wrote it. */
    record OwnPolicy(@Nullable String text, boolean byOperator) {}

    String id() {
        return identity.id();
    }

    Principal owner() {
        return identity.owner();
    }

    SandboxState state() {
        return status.state();
    }

    SandboxRecord with(Status newStatus) {
        return new SandboxRecord(identity, shape, defaults, policy, schedule, baseline, newStatus);
    }

    SandboxRecord with(Schedule newSchedule) {
        return new SandboxRecord(identity, shape, defaults, policy, newSchedule, baseline, status);
    }

    SandboxRecord with(OwnPolicy newPolicy) {
        return new SandboxRecord(identity, shape, defaults, newPolicy, schedule, baseline, status);
    }

    /** With the snapshot that stands for "creation" in a diff. Without one, that is the image. */
    SandboxRecord withBaseline(String snapshot) {
        return new SandboxRecord(identity, shape, defaults, policy, schedule, snapshot, status);
    }

    Stream<String> snapshotsInUse() {
        return Stream.concat(Stream.ofNullable(baseline), Stream.ofNullable(status.saved()));
    }

    SandboxInfo info() {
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
                identity.parent());
    }
}
