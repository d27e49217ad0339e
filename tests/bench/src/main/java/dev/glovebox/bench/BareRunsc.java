package dev.glovebox.bench;

import dev.glovebox.api.Ids;
import dev.glovebox.api.Progress;
import dev.glovebox.isolation.assets.Assets;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.io.file.PathUtils;
import tools.jackson.databind.json.JsonMapper;

/** The runsc that Glovebox runs, on the same image, with no jail, no cgroup and no agent. All but {@code do} need root. */
final class BareRunsc {
    private final Path bundle;
    private final String network;

    /** The network is {@code none} or {@code host}. */
    BareRunsc(String network, String... argv) throws IOException {
        this.network = network;
        bundle = BenchHost.newFolder();
        Files.createDirectory(bundle.resolve("root"));
        Path image = Assets.open(BareMachine.STORE)
                .builtInImage("base", Progress.NONE)
                .path();
        JsonMapper json = JsonMapper.shared();
        Files.writeString(bundle.resolve("config.json"), """
                {"ociVersion": "1.0.0", "root": {"path": "root"},
                 "process": {"args": %s, "env": ["PATH=/usr/local/bin:/usr/bin", "HOME=/root"], "cwd": "/root",
                             "user": {"uid": 0, "gid": 0}},
                 "linux": {"namespaces": [{"type": "pid"}, {"type": "mount"}]},
                 "annotations": {"dev.gvisor.spec.rootfs.source": %s, "dev.gvisor.spec.rootfs.type": "erofs",
                                 "dev.gvisor.spec.rootfs.overlay": %s}}
                """.formatted(
                        json.writeValueAsString(argv),
                        json.writeValueAsString(image.toString()),
                        json.writeValueAsString("dir=" + BenchHost.newFolder())));
    }

    static Duration doTrue() throws Exception {
        boolean root = System.getProperty("user.name").equals("root");
        return runsc("--network=none", "--rootless=" + !root, "do", "--cwd=/", "true");
    }

    /** From the start to the program's end. */
    Duration run() throws Exception {
        return runsc("--network=" + network, "run", "--bundle=" + bundle, Ids.next());
    }

    /** Starts the program, and gives a sampler of one save and one restore of it. */
    Row.Sampler saveAndRestore(Row.Owned owned) throws Exception {
        String source = Ids.next();
        runsc("--network=" + network, "run", "--detach", "--bundle=" + bundle, source);
        owned.add(() -> runsc("delete", "--force", source));
        return () -> {
            Path image = BenchHost.newFolder();
            String copy = Ids.next();
            String at = "--image-path=" + image;
            Duration taken = runsc("checkpoint", "--leave-running", "--compression=none", at, source)
                    .plus(runsc("--network=" + network, "restore", "--detach", at, "--bundle=" + bundle, copy));
            runsc("delete", "--force", copy);
            PathUtils.deleteDirectory(image);
            return taken;
        };
    }

    private static Duration runsc(String... words) throws Exception {
        List<String> line = new ArrayList<>(
                List.of(BenchHost.RUNSC, "--root=" + BenchHost.SCRATCH.resolve("runsc"), "--ignore-cgroups"));
        line.addAll(List.of(words));
        return BenchHost.time(line);
    }
}
