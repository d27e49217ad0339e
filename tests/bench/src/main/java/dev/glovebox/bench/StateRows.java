package dev.glovebox.bench;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.Sizes;
import dev.glovebox.client.Sandbox;
import dev.glovebox.client.TemporarySandbox;
import java.time.Duration;
import java.util.List;

/** Forks, pauses and snapshots. */
final class StateRows {
    private StateRows() {}

    static List<Row> of(Subject subject) {
        boolean gvisor = subject.level() == Isolation.GVISOR;
        return List.of(
                new Row(
                        "Fork to first output",
                        gvisor ? "bare runsc's save and restore" : "the jailed engine's save and restore",
                        Target.atMost(gvisor ? 1.1 : 1.5),
                        6,
                        owned -> {
                            Sandbox source = owned.add(subject.create());
                            return new Row.Pair(
                                    () -> fork(source, 1),
                                    gvisor
                                            ? new BareRunsc("none", "sleep", "infinity").saveAndRestore(owned)
                                            : owned.add(new BareMachine(subject.level()))::saveAndRestore);
                        }),
                new Row("Ten forks at once", "ten times one fork", Target.atMost(0.5), 20, owned -> {
                    Sandbox source = owned.add(subject.create());
                    return new Row.Pair(
                            () -> fork(source, 10), () -> fork(source, 1).multipliedBy(10));
                }),
                new Row(
                        "Pause and resume, 1 GiB of memory written",
                        "the same with 100 MiB",
                        Target.atMost(10.24),
                        30,
                        owned -> new Row.Pair(
                                pauseAndResume(subject, owned, 1024), pauseAndResume(subject, owned, 100))));
    }

    private static Duration fork(Sandbox source, int count) throws Exception {
        long start = System.nanoTime();
        List<Sandbox> forks = source.fork(count);
        forks.forEach(Subject::awaitFirstOutput);
        Duration taken = Row.since(start);
        forks.forEach(Sandbox::remove);
        return taken;
    }

    /** The memory is written anew before each sample, so that no capture can skip it. */
    private static Row.Sampler pauseAndResume(Subject subject, Row.Owned owned, int mebibytes) {
        Sandbox sandbox = owned.add(subject.create(subject.spec().memory(3 * Sizes.GIB)));
        return () -> {
            fillMemory(sandbox, mebibytes);
            return Row.time(() -> {
                Row.require(sandbox.pause() && sandbox.resume(), "The sandbox was not running");
                Subject.awaitFirstOutput(sandbox);
            });
        };
    }

    private static void fillMemory(Sandbox sandbox, int mebibytes) {
        Subject.sh(sandbox, """
                python3 -c 'import os; block = os.urandom(1 << 20); out = open("/dev/shm/filled", "wb")
                for _ in range(%d): out.write(block)'""".formatted(mebibytes));
    }

    static void secondSnapshot(Subject subject) {
        try (TemporarySandbox sandbox = subject.create()) {
            fillMemory(sandbox, 100);
            double before = stored(subject);
            var _ = sandbox.snapshot();
            double first = stored(subject);
            Subject.sh(sandbox, "head -c 1M /dev/urandom >/dev/shm/more");
            var _ = sandbox.snapshot();
            BenchReport.print(
                    "%nA snapshot with 100 MiB of memory written stores %.0f MiB, and a second one, 1 MiB later, %.0f MiB.",
                    first - before, stored(subject) - first);
        }
    }

    private static double stored(Subject subject) {
        return subject.client().daemon().status().disk().values().stream()
                        .mapToDouble(Long::doubleValue)
                        .sum()
                / Sizes.MIB;
    }
}
