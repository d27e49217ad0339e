package dev.glovebox.isolation.jail;

import dev.glovebox.api.Ids;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Where this daemon may make control groups. */
record CgroupHost(boolean unified, List<Path> parents) {
    /** What this host offers, if anything. */
    static final Optional<CgroupHost> FOUND = find();

    private static Optional<CgroupHost> find() {
        try {
            Path top = Path.of("/sys/fs/cgroup");
            Map<String, String> own = new HashMap<>();
            for (String line : Files.readAllLines(Path.of("/proc/self/cgroup"))) {
                String[] fields = line.split(":", 3);
                for (String controller : fields[1].split(",", -1)) {
                    own.put(controller, fields[2].substring(1));
                }
            }
            return Files.exists(top.resolve("cgroup.controllers"))
                    ? unified(top, top.resolve(own.getOrDefault("", "")))
                    : legacy(top, own);
        } catch (IOException notAllowed) {
            return Optional.empty();
        }
    }

    /** Groups go below the daemon's own, so that limits on the daemon cover its engines too. */
    private static Optional<CgroupHost> legacy(Path top, Map<String, String> own) {
        List<Path> parents = new ArrayList<>();
        for (String controller : List.of("memory", "cpu", "pids")) {
            Path mount = top.resolve(controller);
            Path group = mount.resolve(own.getOrDefault(controller, ""));
            // A container has its own group mounted as the top.
            parents.add(Files.isDirectory(group) ? group : mount);
        }
        return parents.stream().allMatch(Files::isWritable)
                ? Optional.of(new CgroupHost(false, parents))
                : Optional.empty();
    }

    /** A group that has limited children can hold no process, so the daemon moves into a leaf of a delegated one. */
    private static Optional<CgroupHost> unified(Path top, Path own) throws IOException {
        String pid = Long.toString(ProcessHandle.current().pid());
        Path parent;
        if (own.endsWith("glovebox-daemon")) {
            parent = own.resolve("..").normalize();
        } else if (Files.isWritable(own)
                && Files.readAllLines(own.resolve("cgroup.procs")).equals(List.of(pid))) {
            parent = own;
            Files.writeString(
                    Files.createDirectories(own.resolve("glovebox-daemon")).resolve("cgroup.procs"), pid);
        } else if (JailUser.DAEMON_IS_ROOT) {
            Files.writeString(top.resolve("cgroup.subtree_control"), "+memory +cpu +pids");
            parent = Files.createDirectories(top.resolve("glovebox"));
        } else {
            return Optional.empty();
        }
        Files.writeString(parent.resolve("cgroup.subtree_control"), "+memory +cpu +pids");
        return Optional.of(new CgroupHost(true, List.of(parent)));
    }

    /** Names a new group, without making it. */
    Cgroup newGroup() {
        String name = "glovebox-" + Ids.next();
        return new Cgroup(
                unified,
                parents.stream().map(parent -> parent.resolve(name).toString()).toList());
    }
}
