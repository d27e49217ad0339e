package dev.glovebox.isolation.jail;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Longs;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One reading of some of the host's processes, by parent. */
final class ProcessTable {
    private static final Pattern PRIVATE_MEMORY = Pattern.compile("RssAnon:\\s+(\\d+)");

    private final Map<Long, List<HostProcess.Status>> children;

    ProcessTable(Stream<String> pids) {
        children = pids.map(Longs::tryParse)
                .filter(Objects::nonNull)
                .flatMap(pid -> HostProcess.status(pid).stream())
                .collect(Collectors.groupingBy(HostProcess.Status::parent));
    }

    static ProcessTable ofHost() {
        return new ProcessTable(
                Arrays.stream(Objects.requireNonNull(Path.of("/proc").toFile().list())));
    }

    /** A process and its descendants, parents first. */
    List<HostProcess.Status> tree(HostProcess root) {
        List<HostProcess.Status> tree = new ArrayList<>();
        HostProcess.status(root.pid())
                .filter(status -> status.process().equals(root))
                .ifPresent(tree::add);
        for (int i = 0; i < tree.size(); i++) {
            tree.addAll(children.getOrDefault(tree.get(i).process().pid(), List.of()));
        }
        return tree;
    }

    static Duration cpuTime(List<HostProcess.Status> tree) {
        return tree.stream().map(HostProcess.Status::cpuTime).reduce(Duration.ZERO, Duration::plus);
    }

    /** Private memory, and each memory file once: gVisor keeps a guest's memory in one, mapped or not. */
    static long memory(List<HostProcess.Status> tree) {
        long bytes = privateMemory(tree);
        Set<Long> seen = new HashSet<>();
        for (HostProcess.Status status : tree) {
            try (DirectoryStream<Path> descriptors = Files.newDirectoryStream(file(status, "fd"))) {
                for (Path descriptor : descriptors) {
                    bytes += memoryFile(descriptor, seen);
                }
            } catch (IOException | DirectoryIteratorException gone) {
                // It ended meanwhile, and its memory went with it.
            }
        }
        return bytes;
    }

    static long privateMemory(List<HostProcess.Status> tree) {
        long bytes = 0;
        for (HostProcess.Status status : tree) {
            try {
                Matcher own =
                        PRIVATE_MEMORY.matcher(Files.readString(file(status, "status"), StandardCharsets.ISO_8859_1));
                bytes += own.find() ? Long.parseLong(own.group(1)) << 10 : 0;
            } catch (IOException gone) {
                // It ended meanwhile, and its memory went with it.
            }
        }
        return bytes;
    }

    static boolean hasOpen(HostProcess.Status status, String name) {
        try (DirectoryStream<Path> descriptors = Files.newDirectoryStream(file(status, "fd"))) {
            return Iterables.any(descriptors, descriptor -> target(descriptor).contains(name));
        } catch (IOException | DirectoryIteratorException gone) {
            return false;
        }
    }

    private static String target(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor).toString();
        } catch (IOException closed) {
            return "";
        }
    }

    private static Path file(HostProcess.Status status, String name) {
        return Path.of("/proc/" + status.process().pid(), name);
    }

    private static long memoryFile(Path descriptor, Set<Long> seen) {
        try {
            if (!target(descriptor).startsWith("/memfd:")) {
                return 0;
            }
            return seen.add((Long) Files.getAttribute(descriptor, "unix:ino")) ? Libc.allocated(descriptor, true) : 0;
        } catch (IOException closed) {
            return 0;
        }
    }
}
