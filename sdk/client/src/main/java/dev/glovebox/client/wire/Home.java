package dev.glovebox.client.wire;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** The folder that holds one daemon's state. */
public final class Home {
    private Home() {}

    /** {@code GLOVEBOX_HOME}, or else the XDG data folder. */
    public static Path locate(Map<String, String> environment) {
        String chosen = environment.getOrDefault("GLOVEBOX_HOME", "");
        if (!chosen.isEmpty()) {
            return Path.of(chosen).toAbsolutePath();
        }
        Path data = Path.of(environment.getOrDefault("XDG_DATA_HOME", ""));
        String user = environment.getOrDefault("HOME", System.getProperty("user.home"));
        return (data.isAbsolute() ? data : Path.of(user, ".local", "share")).resolve("glovebox");
    }

    /** Makes the folder, for its owner alone, if it is missing. */
    public static void create(Path home) throws IOException {
        if (Files.isDirectory(home)) {
            return;
        }
        Files.createDirectories(home);
        if (home.getFileSystem().supportedFileAttributeViews().contains("posix")) {
            Files.setPosixFilePermissions(home, java.nio.file.attribute.PosixFilePermissions.fromString("rwx------"));
        }
    }
}
