package dev.glovebox.isolation.jail;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** What /proc/cpuinfo says about the host's first processor. */
public final class HostCpu {
    private HostCpu() {}

    public static Optional<String> find(String key) {
        try (Stream<String> lines = Files.lines(Path.of("/proc/cpuinfo"))) {
            return lines.filter(line -> line.startsWith(key + "\t"))
                    .map(line -> line.substring(line.indexOf(':') + 1).strip())
                    .findFirst();
        } catch (IOException e) {
            throw Jail.failure("Cannot tell this host's CPU", e);
        }
    }
}
