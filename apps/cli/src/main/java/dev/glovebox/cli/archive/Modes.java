package dev.glovebox.cli.archive;

import java.nio.file.attribute.PosixFilePermission;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** The nine permission bits. The set-id and sticky bits never cross between guest and host. */
final class Modes {
    /** From the highest bit to the lowest. */
    private static final List<PosixFilePermission> PERMISSIONS = List.of(PosixFilePermission.values());

    private static final int HIGHEST = 0400;

    private Modes() {}

    static int bits(Set<PosixFilePermission> permissions) {
        return permissions.stream().mapToInt(Modes::bit).sum();
    }

    static Set<PosixFilePermission> permissions(int bits) {
        return PERMISSIONS.stream().filter(it -> (bits & bit(it)) != 0).collect(Collectors.toSet());
    }

    private static int bit(PosixFilePermission permission) {
        return HIGHEST >> PERMISSIONS.indexOf(permission);
    }
}
