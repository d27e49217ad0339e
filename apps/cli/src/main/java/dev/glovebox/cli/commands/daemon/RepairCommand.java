package dev.glovebox.cli.commands.daemon;

import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.server.StoppedHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;

@Command(
        description = "Make a home open again whose database or key is missing, damaged or old. It keeps volumes and"
                + " snapshots, and sets aside what it replaces.")
public final class RepairCommand extends Subcommand {
    @Override
    protected void run() throws IOException {
        Path home = BackupCommands.localHome();
        if (!Files.isDirectory(home)) {
            throw Errors.invalid("There is no home at %s. Set GLOVEBOX_HOME, or run this as the daemon's user.", home);
        }
        List<String> done = StoppedHome.repair(home);
        for (String sentence : done) {
            Output.line(sentence);
        }
        Output.note(done.isEmpty() ? "The home's databases and keys are whole." : "The home is repaired.");
    }
}
