package dev.glovebox.cli.commands;

import dev.glovebox.client.Sandbox;
import picocli.CommandLine.Parameters;

/** A command whose first argument is a sandbox. */
public abstract class SandboxCommand extends Subcommand {
    @Parameters(index = "0", paramLabel = "ID", description = "A sandbox's id or name.")
    public String id = "";

    public final Sandbox sandbox() {
        return sandbox(id);
    }
}
