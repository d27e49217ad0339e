package dev.glovebox.cli.commands.state;

import dev.glovebox.api.Sizes;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.commands.RetentionCommand;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.cli.terminal.Table;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        description = "Take a snapshot of a sandbox and print its id, or manage snapshots.",
        customSynopsis = "glovebox snapshot ID [--name NAME] | ls | rm SNAPSHOT... | retention [DURATION]",
        subcommands = {SnapshotCommand.Ls.class, SnapshotCommand.Rm.class, SnapshotCommand.Retention.class})
public final class SnapshotCommand extends Subcommand {
    @Parameters(arity = "0..1", paramLabel = "ID", description = "A sandbox's id or name.")
    @Nullable
    String id;

    @Option(names = "--name", paramLabel = "NAME", description = "A name to use in place of the snapshot's id.")
    @Nullable
    String name;

    @Override
    protected void run() throws IOException {
        if (id == null) {
            throw Errors.invalid("Name a sandbox, or use `glovebox snapshot ls` or `glovebox snapshot rm`.");
        }
        Output.line(sandbox(id).snapshot(name).id());
    }

    @Command(name = "ls", description = "List snapshots.")
    static final class Ls extends Subcommand {
        @Parameters(arity = "0..1", paramLabel = "ID", description = "Only those of this sandbox.")
        @Nullable
        String id;

        @Option(names = "--json", description = "Print JSON.")
        boolean json;

        @Override
        protected void run() throws IOException {
            List<SnapshotInfo> snapshots = glovebox().snapshots().list();
            if (id != null) {
                String source = sourceId(id, snapshots);
                snapshots = snapshots.stream()
                        .filter(it -> it.sandbox().equals(source))
                        .toList();
            }
            new Table("ID", "NAME", "SANDBOX", "ISOLATION", "TAKEN", "BY", "SIZE").list(snapshots, json, it -> {
                String by = it.automatic() ? "timer" : it.owner();
                return Table.cells(
                        it.id(), it.name(), it.sandbox(), it.isolation(), it.createdAt(), by, Sizes.format(it.size()));
            });
        }

        /** Snapshots outlive their sandbox, so its id need not exist any more. */
        private String sourceId(String idOrName, List<SnapshotInfo> snapshots) {
            return snapshots.stream().anyMatch(it -> it.sandbox().equals(idOrName))
                    ? idOrName
                    : sandbox(idOrName).info().id();
        }
    }

    @Command(name = "rm", description = "Remove snapshots.")
    static final class Rm extends Subcommand {
        @Parameters(arity = "1..*", paramLabel = "SNAPSHOT", description = "A snapshot's id or name.")
        List<String> snapshots = List.of();

        @Override
        protected void run() {
            forEach(snapshots, glovebox().snapshots()::remove);
        }
    }

    @Command(
            name = "retention",
            description =
                    "Print how long snapshots are kept, or set it. Older ones are removed at once, unless they have a name.")
    static final class Retention extends RetentionCommand {
        @Override
        public Optional<Duration> get() {
            return glovebox().snapshots().retention();
        }

        @Override
        public void set(@Nullable Duration keep) {
            glovebox().snapshots().setRetention(keep);
        }
    }
}
