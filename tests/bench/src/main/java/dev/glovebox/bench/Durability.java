package dev.glovebox.bench;

import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.client.Sandbox;
import dev.glovebox.isolation.jail.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** What it costs that files outlive their engine. */
final class Durability {
    private static final String MAKE_FILES = """
            python3 -c 'import os
            for n in range(%d): os.makedirs(f"d{n // 100}", exist_ok=True); open(f"d{n // 100}/{n}", "wb").write(b"x" * 4096)'""";

    /** It writes outside the disk, which would otherwise never be quiet. */
    private static final String TIME_THE_FREEZE = """
            import time
            longest = 0
            while True:
                start = time.time(); time.sleep(0.02); taken = time.time() - start - 0.02
                if taken > longest: longest = taken; open('/dev/shm/longest', 'w').write(str(taken * 1000))
            """;

    private record State(String name, String script) {}

    private Durability() {}

    static List<Row> rows(Subject subject) {
        String append =
                "python3 -c 'import os; f = os.open(\"log\", os.O_WRONLY | os.O_CREAT)\nfor _ in range(200): os.write(f, b\"x\"); %s'";
        return List.of(
                onVolume(subject, "Make 5,000 files", "true", "cd $(mktemp -d -p .); " + MAKE_FILES.formatted(5000)),
                onVolume(subject, "List 5,000 files", MAKE_FILES.formatted(5000), "ls -lR >/dev/null"),
                onVolume(subject, "Write 256 MiB", "true", "rm -f big; dd if=/dev/zero of=big bs=64k count=4096"),
                new Row("200 writes, each synced", "the same, none synced", Target.NONE, 20, owned -> {
                    Sandbox sandbox = owned.add(subject.create());
                    return new Row.Pair(
                            timed(sandbox, append.formatted("os.fsync(f)")), timed(sandbox, append.formatted("pass")));
                }));
    }

    private static Row onVolume(Subject subject, String name, String prepare, String script) {
        return new Row(name + " in a volume", "on the sandbox's disk", Target.NONE, 20, owned -> {
            String volume =
                    subject.client().volumes().create(Ids.next(), Sizes.GIB).name();
            owned.<AutoCloseable>add(() -> subject.client().volumes().remove(volume));
            Sandbox with = owned.add(subject.create(subject.spec()
                    .volume(new VolumeMount(volume, "/data", false))
                    .workdir("/data")));
            Sandbox without = owned.add(subject.create());
            Stream.of(with, without).forEach(sandbox -> Subject.sh(sandbox, prepare));
            return new Row.Pair(timed(with, script), timed(without, script));
        });
    }

    private static Row.Sampler timed(Sandbox sandbox, String script) {
        return () -> Row.time(() -> Subject.sh(sandbox, script));
    }

    static void recoveryPoints(Subject subject, Path home) throws Exception {
        BenchReport.print("%n| The sandbox has written | Saved after, in s | Frozen for | MiB stored |");
        BenchReport.print("|---|--:|--:|--:|");
        for (State state : List.of(
                new State("one line", "echo line >note"),
                new State("5,000 files of 4 KiB", MAKE_FILES.formatted(5000)),
                new State("50,000 files of 4 KiB", MAKE_FILES.formatted(50_000)),
                new State("one file of 1 GiB", "yes | head -c 1G >big"))) {
            Sandbox sandbox = subject.client().sandboxes().create(subject.spec().build());
            try {
                List<Path> earlier = snapshots(home);
                Subject.sh(sandbox, state.script());
                var _ = sandbox.start(CommandSpec.of("python3", "-c", TIME_THE_FREEZE));
                Duration waited = Row.time(() -> {
                    for (long start = System.nanoTime(); earlier.containsAll(snapshots(home)); Thread.sleep(100)) {
                        Row.require(Row.since(start).toMinutes() < 10, "No recovery point was taken");
                    }
                });
                BenchReport.print(
                        "| %s | %d | %,.0f | %,d |",
                        state.name(),
                        waited.toSeconds(),
                        Double.parseDouble(Subject.sh(sandbox, "sleep 0.2; cat /dev/shm/longest")),
                        snapshots(home).stream()
                                        .filter(each -> !earlier.contains(each))
                                        .mapToLong(Folders::allocated)
                                        .sum()
                                / Sizes.MIB);
            } finally {
                sandbox.remove();
            }
        }
    }

    private static List<Path> snapshots(Path home) throws IOException {
        try (Stream<Path> folders = Files.list(home.resolve("snapshots"))) {
            return folders.filter(folder -> Files.exists(folder.resolve("manifest.json")))
                    .toList();
        }
    }
}
