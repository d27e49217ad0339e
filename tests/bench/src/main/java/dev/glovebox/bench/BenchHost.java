package dev.glovebox.bench;

import dev.glovebox.api.Sizes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** The machine under test: its programs, as {@code tests/bench/run} found them, and what /proc says of it. */
final class BenchHost {
    static final String GLOVEBOX = System.getProperty("bench.glovebox");
    static final String RUNSC = System.getProperty("bench.runsc");
    static final Path NODE_MODULES = Path.of(System.getProperty("bench.modules"));
    static final Path SCRATCH = Path.of(System.getProperty("bench.scratch"));

    private BenchHost() {}

    /** Times a program from its start to its end. */
    static Duration time(List<String> command) throws Exception {
        var program = new ProcessBuilder(command).inheritIO().directory(SCRATCH.toFile());
        return Row.time(() -> Row.require(program.start().waitFor() == 0, command + " failed"));
    }

    static Path newFolder() throws IOException {
        return Files.createTempDirectory(SCRATCH, "row");
    }

    /** A size, in MiB, from a process's status. */
    static double mebibytes(long pid, String name) throws IOException {
        return mebibytes(pid + "/status", name);
    }

    static double mebibytes(String file, String name) throws IOException {
        return Long.parseLong(field(file, name).replace(" kB", "")) * 1024.0 / Sizes.MIB;
    }

    static String field(String file, String name) throws IOException {
        return Files.readAllLines(Path.of("/proc", file)).stream()
                .filter(line -> line.startsWith(name))
                .map(line -> line.substring(line.indexOf(':') + 1).strip())
                .findFirst()
                .orElseThrow();
    }
}
