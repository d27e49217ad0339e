package dev.glovebox.cli.commands;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.Sizes;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A new sandbox's isolation level and size. */
public final class MachineOptions {
    @Option(
            names = "--isolation",
            paramLabel = "LIST",
            description = "The levels to accept, best first: microvm, gvisor, emulated.")
    @Nullable
    String isolation;

    @Option(names = "--cpus", paramLabel = "N", description = "How many CPUs it may use.")
    @Nullable
    Integer cpus;

    @Option(names = "--memory", paramLabel = "SIZE", description = "Its memory, such as 512m or 1.5GiB.")
    @Nullable
    String memory;

    @Option(names = "--disk", paramLabel = "SIZE", description = "How much it may write.")
    @Nullable
    String disk;

    /** The levels in an {@code --isolation} option. Empty if it was not given, so that the defaults apply. */
    public static List<Isolation> levels(@Nullable String option) {
        return option == null ? List.of() : Isolation.parseList(option);
    }

    public boolean isGiven() {
        return isolation != null || cpus != null || memory != null || disk != null;
    }

    public SandboxSpec.Builder spec() {
        return SandboxSpec.builder()
                .isolation(levels(isolation))
                .cpus(cpus)
                .memory(memory == null ? null : Sizes.parse(memory))
                .disk(disk == null ? null : Sizes.parse(disk));
    }
}
