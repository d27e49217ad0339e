package dev.glovebox.isolation.jail;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Duplex;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Sizes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Bounded floods by an engine, which a cgroup or the watchdog must hold, whichever this user has. */
public final class JailFloods {
    private static final JailLimits SMALL = new JailLimits(1, 32 * Sizes.MIB, 16);
    /** Goes over the limit at each of two cues, the first time for long enough that the watchdog sees it. */
    private static final String BORROWER =
            "read _; (x=$(printf %50000000s) && sleep 1) && echo y && read _ && x=$(printf %50000000s) && sleep 60";

    private JailFloods() {}

    public static void areHeld(Path root, Path folder) throws IOException {
        Path disk = Files.createDirectory(folder.resolve("disk"));
        Map<String, String> floods = Map.of(
                "x=$(printf %50000000s) && sleep 60", "memory limit",
                "trap 'kill -KILL -1' EXIT; while [ $((i += 1)) -lt 40 ]; do sleep 60 & done; wait",
                        "Cannot fork|16 processes",
                "printf %3000000s >/disk/flood; sleep 60", "more than the 1MiB");
        Map<Engine, String> engines = new HashMap<>();
        try {
            floods.forEach((script, words) -> {
                Jail jail = Jail.of(root).limits(SMALL).writable(disk, "/disk");
                if (script.contains("/disk")) {
                    jail.quota(disk, Sizes.MIB);
                }
                engines.put(jail.start(folder.resolve(Ids.next()), List.of("/usr/bin/dash", "-c", script)), words);
            });
            Engine borrower = Jail.of(root)
                    .limits(SMALL)
                    .start(folder.resolve(Ids.next()), List.of("/usr/bin/dash", "-c", BORROWER));
            engines.put(borrower, "memory limit");
            try (Duplex stdio = borrower.stdio()) {
                borrower.lend(512 * Sizes.MIB);
                stdio.output().write('\n');
                assertThat(stdio.input().read()).as("the answer on a loan").isEqualTo('y');
                borrower.lend(0);
                stdio.output().write('\n');
            }
            engines.forEach((engine, words) -> assertThat(engine.ended())
                    .succeedsWithin(Duration.ofSeconds(50))
                    .asString()
                    .containsPattern(words));
        } finally {
            engines.keySet().forEach(Engine::destroy);
        }
    }
}
