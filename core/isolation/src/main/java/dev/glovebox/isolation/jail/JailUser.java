package dev.glovebox.isolation.jail;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;

/**
 * Who a jail runs as: the daemon's own user or, under a root daemon, a range of ids that no account has and that
 * useradd and systemd never hand out.
 */
final class JailUser {
    static final boolean DAEMON_IS_ROOT = Libc.call("geteuid") == 0;
    static final int FIRST_ID = 0x7000_0000;

    private static final int IDS = 65_536;

    private JailUser() {}

    static void own(Path path) throws IOException {
        if (DAEMON_IS_ROOT) {
            Files.setAttribute(path, "unix:uid", FIRST_ID, LinkOption.NOFOLLOW_LINKS);
            Files.setAttribute(path, "unix:gid", FIRST_ID, LinkOption.NOFOLLOW_LINKS);
        }
    }

    /** Gives the whole range to a new user namespace, which only root can do. */
    static void mapRange(long pid) throws IOException {
        for (String file : List.of("uid_map", "gid_map")) {
            Files.writeString(Path.of("/proc/" + pid, file), "0 " + FIRST_ID + " " + IDS);
        }
    }
}
