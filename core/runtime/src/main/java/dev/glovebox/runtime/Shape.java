package dev.glovebox.runtime;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.isolation.Asset;
import dev.glovebox.isolation.EngineAssets;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a machine is made of. It never changes, and two machines of one shape can stand in for each other.
 *
 * @param engine like {@code kernel}, {@code agent} and {@code image}, the hash of an asset
 */
record Shape(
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

    static Shape of(
            Isolation level,
            EngineAssets kit,
            String imageName,
            String image,
            Resources resources,
            List<VolumeMount> volumes) {
        Asset kernel = kit.kernel();
        return new Shape(
                level,
                kit.engine().hash(),
                kernel == null ? null : kernel.hash(),
                kit.agent().hash(),
                imageName,
                image,
                resources.cpus(),
                resources.memory(),
                resources.disk(),
                volumes);
    }

    Shape withVolumes(List<VolumeMount> mounts) {
        return new Shape(isolation, engine, kernel, agent, imageName, image, cpus, memory, disk, mounts);
    }

    Resources resources() {
        return new Resources(cpus, memory, disk);
    }

    Stream<String> assets() {
        return Stream.concat(Stream.of(engine, agent, image), Stream.ofNullable(kernel));
    }

    Optional<VolumeMount> writableVolume() {
        return volumes.stream().filter(mount -> !mount.readOnly()).findFirst();
    }
}
