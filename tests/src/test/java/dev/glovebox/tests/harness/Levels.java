package dev.glovebox.tests.harness;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.Progress;
import dev.glovebox.isolation.assets.Assets;
import dev.glovebox.isolation.backends.Backends;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The levels that tests run on. {@code -Dglovebox.test.levels=gvisor} narrows them while you work. */
public final class Levels {
    private static List<Isolation> all;

    private Levels() {}

    /** {@code gvisor} and {@code emulated} whether they work or not, and {@code microvm} where it does. */
    public static synchronized List<Isolation> all() {
        if (all == null) {
            String chosen = System.getProperty("glovebox.test.levels");
            all = chosen != null
                    ? Isolation.parseList(chosen)
                    : Stream.concat(Stream.of(Isolation.GVISOR), virtualMachines().stream())
                            .toList();
        }
        return all;
    }

    /** The levels that run on QEMU here, whichever levels were chosen. */
    public static List<Isolation> virtualMachines() {
        return kvmWorks() ? List.of(Isolation.EMULATED, Isolation.MICROVM) : List.of(Isolation.EMULATED);
    }

    /** Asks what {@code doctor} asks. */
    public static boolean kvmWorks() {
        if (Assets.obstacle(Isolation.MICROVM).isPresent()) {
            return false;
        }
        Path folder = Path.of("target", "kvm-probe").toAbsolutePath();
        return Backends.open(folder.resolve("cache"))
                .of(Isolation.MICROVM)
                .probe(Assets.open(folder.resolve("store")).engineAssets(Isolation.MICROVM, Progress.NONE))
                .usable();
    }
}
