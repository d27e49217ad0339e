package dev.glovebox.cli.verify;

import static dev.glovebox.cli.verify.Check.control;
import static dev.glovebox.cli.verify.Check.require;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Isolation;
import dev.glovebox.client.wire.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the host's own {@code /proc} says of the processes that run guests. */
record EngineCheck(List<ProcessHandle> engines, Canaries canaries) {
    private static final String ENGINE = "(?s)(runsc-sandbox|[^\0]*/qemu-system-[^\0]*)\0.*";

    /** The part of a machine's record that names its jail's first process, once there is one. */
    record Jail(@Nullable Init init) {}

    record Init(long pid) {}

    /** The engines that run a home's machines of one level now: gVisor's kernels, or QEMUs. */
    static List<ProcessHandle> enginesOf(Path home, Isolation level) throws IOException {
        try (Stream<Path> machines = Files.list(home.resolve("machines").resolve(level.toString()))) {
            return machines.flatMap(machine -> jailOf(machine).stream())
                    .flatMap(ProcessHandle::descendants)
                    .filter(process -> commandLine(process).matches(ENGINE))
                    .toList();
        }
    }

    private static Optional<ProcessHandle> jailOf(Path machine) {
        try {
            return Files.readAllLines(machine.resolve("jail.jsonl")).stream()
                    .flatMap(line -> Stream.ofNullable(
                            Json.read(line.getBytes(UTF_8), Jail.class).init()))
                    .findFirst()
                    .flatMap(init -> ProcessHandle.of(init.pid()));
        } catch (IOException | GloveboxException startingOrGone) {
            return Optional.empty();
        }
    }

    Check check() {
        return new Check(
                "engine-jailed",
                "The engine is unprivileged, under seccomp, with no network and no sight of the home.",
                "The same look at this command's own process finds it outside a jail.",
                this::run);
    }

    private void run() throws IOException {
        control(!gaps(ProcessHandle.current()).isEmpty(), "an ordinary process looks jailed.");
        boolean seen = false;
        for (ProcessHandle engine : engines) {
            try {
                List<String> gaps = gaps(engine);
                // The engine of another sandbox may end meanwhile.
                if (isRunning(engine)) {
                    require(
                            gaps.isEmpty(),
                            "The engine, process %d, %s.".formatted(engine.pid(), String.join(", ", gaps)));
                    seen = true;
                }
            } catch (IOException e) {
                if (isRunning(engine)) {
                    throw e;
                }
            }
        }
        control(seen, "no engine was found among the home's machines.");
    }

    /** A process that is ending has no command any more. */
    private static boolean isRunning(ProcessHandle process) {
        return process.isAlive() && !commandLine(process).isEmpty();
    }

    private static String commandLine(ProcessHandle process) {
        try {
            return read(process, "cmdline");
        } catch (IOException gone) {
            return "";
        }
    }

    private List<String> gaps(ProcessHandle process) throws IOException {
        List<String> status = read(process, "status").lines().toList();
        List<String> gaps = new ArrayList<>();
        if (status.stream().noneMatch(line -> line.matches("Uid:(\t[1-9]\\d*){4}"))) {
            gaps.add("is root");
        }
        if (!status.contains("NoNewPrivs:\t1")) {
            gaps.add("may gain privileges");
        }
        if (!status.contains("Seccomp:\t2")) {
            gaps.add("has no seccomp filter");
        }
        if (network(process).equals(network(ProcessHandle.current()))
                || !VisibilityChecks.interfacesIn(read(process, "net/dev")).equals(List.of("lo"))) {
            gaps.add("has a network");
        }
        Path root = proc(process).resolve("root");
        // Files.notExists is false, too, if this process is not permitted to check.
        if (!Files.notExists(Path.of(root.toString() + canaries.file()))) {
            gaps.add("may see the home");
        }
        return gaps;
    }

    private static Path network(ProcessHandle process) throws IOException {
        return Files.readSymbolicLink(proc(process).resolve("ns/net"));
    }

    private static String read(ProcessHandle process, String file) throws IOException {
        return Files.readString(proc(process).resolve(file), ISO_8859_1);
    }

    private static Path proc(ProcessHandle process) {
        return Path.of("/proc", Long.toString(process.pid()));
    }
}
