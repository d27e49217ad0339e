package dev.glovebox.isolation.gvisor;

import com.google.common.io.Resources;
import dev.glovebox.isolation.MachineSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;

/**
 * Puts runsc under the program in guest/guard, which gives a guest {@code ENOSPC} in a full volume. The program is
 * always this release's, since no capture depends on it.
 */
final class VolumeGuard {
    private static final String NAME = "volume-guard";

    private VolumeGuard() {}

    /** The command, under the guard if the machine can write to a volume. The machine's bundle must exist. */
    static List<String> around(MachineSpec spec, List<String> command) throws IOException {
        if (spec.mounts().stream().allMatch(MachineSpec.Mount::readOnly)) {
            return command;
        }
        Path program = Files.write(
                spec.folder().resolve("bundle").resolve(NAME),
                Resources.toByteArray(Resources.getResource(VolumeGuard.class, "/dev/glovebox/guest/" + NAME)));
        Files.setPosixFilePermissions(program, PosixFilePermissions.fromString("r-xr-xr-x"));
        List<String> line = new ArrayList<>(List.of(Bundle.FOLDER + "/" + NAME));
        for (MachineSpec.Mount mount : spec.mounts()) {
            line.add(Long.toString(new VolumeFolder(mount.storage()).size()));
        }
        line.add("--");
        line.addAll(command);
        return line;
    }
}
