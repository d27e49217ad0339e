package dev.glovebox.cli.commands.state;

import dev.glovebox.api.Change;
import dev.glovebox.api.DiffSpec;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.commands.CopyRecords;
import dev.glovebox.cli.commands.SandboxCommand;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.client.Sandbox;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that fork a sandbox, roll it back, and show what changed. */
public final class HistoryCommands {
    private HistoryCommands() {}

    @Command(description = "Start copies of a sandbox as it is now, and print their ids.")
    public static final class Fork extends SandboxCommand {
        @Option(names = "--count", paramLabel = "N", description = "How many. Default: 1.")
        int count = 1;

        @Override
        protected void run() throws IOException {
            for (Sandbox copy : sandbox().fork(count)) {
                Output.line(copy.id());
            }
            new CopyRecords(glovebox()).keepOriginOf(sandbox());
        }
    }

    @Command(description = "Take a sandbox's files and processes back to a snapshot.")
    public static final class Rollback extends SandboxCommand {
        @Parameters(index = "1", paramLabel = "SNAPSHOT", description = "A snapshot's id or name.")
        String snapshot = "";

        @Override
        protected void run() {
            sandbox().rollback(snapshot);
        }
    }

    @Command(description = "List the files that were added (A), changed (C) or removed (D).")
    public static final class Diff extends SandboxCommand {
        @Parameters(
                index = "1..*",
                paramLabel = "PATH",
                description = "Only these files, folders or patterns. ':!PATH' leaves one out.")
        List<String> paths = List.of();

        @Option(
                names = "--since",
                paramLabel = "SNAPSHOT",
                description = "Or @baseline, or @image. Default: the sandbox's creation.")
        @Nullable
        String since;

        @Option(names = "--until", paramLabel = "SNAPSHOT", description = "Or @baseline. Default: now.")
        @Nullable
        String until;

        @Option(names = "--patch", description = "Print a patch for `git apply` instead.")
        boolean patch;

        @Option(names = "--ignored", description = "Keep the files that git ignores in the patch.")
        boolean ignored;

        @Option(names = "--json", description = "Print JSON.")
        boolean json;

        @Override
        protected void run() throws IOException {
            var spec = new DiffSpec(since, until, paths, ignored);
            if (patch && json) {
                throw Errors.invalid("A patch is not JSON. Leave out --patch or --json.");
            } else if (patch) {
                try (InputStream bytes = sandbox().patch(spec)) {
                    Output.guestText(bytes);
                }
            } else if (json) {
                Output.json(sandbox().diff(spec));
            } else {
                for (Change change : sandbox().diff(spec)) {
                    Output.line(letter(change.kind()) + " " + SafeText.line(change.path()));
                }
            }
        }

        private static char letter(Change.Kind kind) {
            return switch (kind) {
                case ADDED -> 'A';
                case CHANGED -> 'C';
                case REMOVED -> 'D';
            };
        }
    }
}
