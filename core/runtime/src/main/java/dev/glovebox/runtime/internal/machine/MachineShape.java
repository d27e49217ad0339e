package dev.glovebox.runtime.internal.machine;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.VolumeMount;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a machine is made of. It never changes, and two machines of one shape can stand in for each other.
 *
 * @param engine like {@code kernel}, {@code agent} and {@code image}, the hash of an asset
 */
public record MachineShape(
        Isolation isolation,
        String engine,
        @Nullable String kernel,
        String agent,
        String imageName,
        String image,
        int cpus,
        long memory,
        long disk,
        List<VolumeMount> volumes) {

    /** About the heap that its texts of unbounded length take. */
    public long heap() {
        return volumes.stream().mapToLong(mount -> 2L * mount.path().length()).sum();
    }

    public MachineShape withVolumes(List<VolumeMount> mounts) {
        return new MachineShape(isolation, engine, kernel, agent, imageName, image, cpus, memory, disk, mounts);
    }

    MachineShape withAgent(String hash) {
        return new MachineShape(isolation, engine, kernel, hash, imageName, image, cpus, memory, disk, volumes);
    }

    public Resources resources() {
        return new Resources(cpus, memory, disk);
    }

    public Stream<String> assets() {
        return Stream.concat(Stream.of(engine, agent, image), Stream.ofNullable(kernel));
    }

    public Optional<VolumeMount> writableVolume() {
        return volumes.stream().filter(mount -> !mount.readOnly()).findFirst();
    }
}
