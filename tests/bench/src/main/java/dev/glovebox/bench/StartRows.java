package dev.glovebox.bench;

import dev.glovebox.api.Isolation;
import dev.glovebox.client.TemporarySandbox;
import java.time.Duration;
import java.util.List;

/** How long it takes to get a sandbox. */
final class StartRows {
    /** Starts come this far apart, as an agent's do, which gives the pool time to refill. */
    private static final Duration REFILL = Duration.ofSeconds(1);

    private static final String RUNSC = "`runsc do true`";

    private StartRows() {}

    static List<Row> of(Subject pooled, Subject cold) {
        Isolation level = pooled.level();
        List<String> run = List.of(BenchHost.GLOVEBOX, "run", "--isolation", level.toString(), "--", "true");
        List<String> srt = List.of(BenchHost.NODE_MODULES.resolve(".bin/srt").toString(), "true");
        Target empty = level == Isolation.EMULATED ? Target.atMost(3) : cold.onGvisor(Target.atMost(1.25));
        return List.of(
                new Row(
                        "`glovebox run -- true`",
                        "`srt true`",
                        pooled.onGvisor(Target.atMost(0.5)),
                        4,
                        _ -> new Row.Pair(thenRest(() -> BenchHost.time(run)), () -> BenchHost.time(srt))),
                new Row(
                        "Create to first output, from the pool",
                        RUNSC,
                        pooled.onGvisor(Target.atMost(0.2)),
                        4,
                        _ -> new Row.Pair(thenRest(() -> createToFirstOutput(pooled)), BareRunsc::doTrue)),
                new Row(
                        "Create to first output, pool empty",
                        RUNSC,
                        empty,
                        3,
                        _ -> new Row.Pair(() -> createToFirstOutput(cold), BareRunsc::doTrue)));
    }

    static Row.Sampler thenRest(Row.Sampler sampler) {
        return () -> {
            Duration taken = sampler.sample();
            Thread.sleep(REFILL);
            return taken;
        };
    }

    private static Duration createToFirstOutput(Subject subject) {
        long start = System.nanoTime();
        try (TemporarySandbox sandbox = subject.create()) {
            Subject.awaitFirstOutput(sandbox);
            return Row.since(start);
        }
    }
}
