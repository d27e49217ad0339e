package dev.glovebox.cli;

import dev.glovebox.client.Sandbox;
import picocli.CommandLine.Parameters;

/** A command whose first argument is a sandbox. */
abstract class SandboxCommand extends Subcommand {
    @Parameters(index = "0", paramLabel = "ID", description = "A sandbox's id or name.")
    String id = "";

    final Sandbox sandbox() {
        return sandbox(id);
    }
}
