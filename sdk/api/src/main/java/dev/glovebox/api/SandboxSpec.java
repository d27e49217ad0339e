package dev.glovebox.api;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a new sandbox should be. Whatever is left out takes its default from the snapshot, the policy or Glovebox.
 *
 * @param isolation the levels that the caller accepts, most wanted first
 * @param from the snapshot to start from
 * @param filesOnly with {@code from}: boot afresh with the snapshot's files, and without its memory
 * @param memory in bytes
 * @param disk in bytes
 * @param policy the text of a policy file
 * @param keepSnapshots how many of the {@code snapshotEvery} snapshots to keep
 */
public record SandboxSpec(
        List<Isolation> isolation,
        @Nullable String image,
        @Nullable String from,
        boolean filesOnly,
        @Nullable String name,
        Map<String, String> labels,
        @Nullable Integer cpus,
        @Nullable Long memory,
        @Nullable Long disk,
        Map<String, String> env,
        @Nullable String workdir,
        @Nullable String user,
        List<VolumeMount> volumes,
        @Nullable String policy,
        @Nullable Duration lifetime,
        @Nullable OnExpiry onExpiry,
        @Nullable Duration idlePause,
        @Nullable Duration snapshotEvery,
        @Nullable Integer keepSnapshots) {

    public SandboxSpec {
        isolation = isolation == null ? List.of() : List.copyOf(isolation);
        labels = labels == null ? Map.of() : Map.copyOf(labels);
        env = env == null ? Map.of() : Map.copyOf(env);
        volumes = volumes == null ? List.of() : List.copyOf(volumes);
    }

    public static Builder builder() {
        return new Builder();
    }

    /** A builder that starts from this spec. */
    public Builder toBuilder() {
        Builder copy = builder()
                .isolation(isolation)
                .image(image)
                .from(from)
                .filesOnly(filesOnly)
                .name(name)
                .labels(labels)
                .cpus(cpus)
                .memory(memory)
                .disk(disk)
                .env(env)
                .workdir(workdir)
                .user(user)
                .policy(policy)
                .lifetime(lifetime)
                .onExpiry(onExpiry)
                .idlePause(idlePause)
                .snapshotEvery(snapshotEvery)
                .keepSnapshots(keepSnapshots);
        volumes.forEach(copy::volume);
        return copy;
    }

    /**
     * Builds a {@link SandboxSpec}. {@code labels}, {@code env} and {@code volume} add to what is there, and every
     * other method sets the component of its name.
     */
    public static final class Builder {
        private List<Isolation> isolation = List.of();
        private final Map<String, String> labels = new HashMap<>();
        private final Map<String, String> env = new HashMap<>();
        private final List<VolumeMount> volumes = new ArrayList<>();
        private boolean filesOnly;
        private @Nullable String image;
        private @Nullable String from;
        private @Nullable String name;
        private @Nullable Integer cpus;
        private @Nullable Long memory;
        private @Nullable Long disk;
        private @Nullable String workdir;
        private @Nullable String user;
        private @Nullable String policy;
        private @Nullable Duration lifetime;
        private @Nullable OnExpiry onExpiry;
        private @Nullable Duration idlePause;
        private @Nullable Duration snapshotEvery;
        private @Nullable Integer keepSnapshots;

        private Builder() {}

        public Builder image(@Nullable String value) {
            image = value;
            return this;
        }

        public Builder from(@Nullable String value) {
            from = value;
            return this;
        }

        public Builder name(@Nullable String value) {
            name = value;
            return this;
        }

        public Builder cpus(@Nullable Integer value) {
            cpus = value;
            return this;
        }

        public Builder memory(@Nullable Long value) {
            memory = value;
            return this;
        }

        public Builder disk(@Nullable Long value) {
            disk = value;
            return this;
        }

        public Builder workdir(@Nullable String value) {
            workdir = value;
            return this;
        }

        public Builder user(@Nullable String value) {
            user = value;
            return this;
        }

        public Builder policy(@Nullable String value) {
            policy = value;
            return this;
        }

        public Builder lifetime(@Nullable Duration value) {
            lifetime = value;
            return this;
        }

        public Builder onExpiry(@Nullable OnExpiry value) {
            onExpiry = value;
            return this;
        }

        public Builder idlePause(@Nullable Duration value) {
            idlePause = value;
            return this;
        }

        public Builder snapshotEvery(@Nullable Duration value) {
            snapshotEvery = value;
            return this;
        }

        public Builder keepSnapshots(@Nullable Integer value) {
            keepSnapshots = value;
            return this;
        }

        public Builder isolation(List<Isolation> levels) {
            isolation = levels;
            return this;
        }

        public Builder isolation(Isolation... levels) {
            return isolation(List.of(levels));
        }

        public Builder filesOnly(boolean value) {
            filesOnly = value;
            return this;
        }

        public Builder labels(Map<String, String> more) {
            labels.putAll(more);
            return this;
        }

        public Builder env(Map<String, String> more) {
            env.putAll(more);
            return this;
        }

        public Builder volume(VolumeMount mount) {
            volumes.add(mount);
            return this;
        }

        public SandboxSpec build() {
            return new SandboxSpec(
                    isolation,
                    image,
                    from,
                    filesOnly,
                    name,
                    labels,
                    cpus,
                    memory,
                    disk,
                    env,
                    workdir,
                    user,
                    volumes,
                    policy,
                    lifetime,
                    onExpiry,
                    idlePause,
                    snapshotEvery,
                    keepSnapshots);
        }
    }
}
