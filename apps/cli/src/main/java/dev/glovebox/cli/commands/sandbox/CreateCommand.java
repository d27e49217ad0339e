package dev.glovebox.cli.commands.sandbox;

import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.commands.SandboxOptions;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.client.TemporarySandbox;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(description = "Start a sandbox and print its id.")
public final class CreateCommand extends Subcommand {
    @Mixin
    SandboxOptions options = new SandboxOptions();

    @Option(names = "--from", paramLabel = "SNAPSHOT", description = "Start from a snapshot.")
    @Nullable
    String from;

    @Option(names = "--files-only", description = "With --from: boot afresh with its files, and without its memory.")
    boolean filesOnly;

    @Override
    protected void run() throws IOException {
        if (filesOnly && from == null) {
            throw Errors.invalid("--files-only needs --from SNAPSHOT.");
        }
        SandboxSpec spec = options.spec().from(from).filesOnly(filesOnly).build();
        // The sandbox is temporary until it is complete, so that Ctrl-C or a failed copy leaves nothing behind.
        try (TemporarySandbox sandbox = glovebox().sandboxes().createTemporary(spec, Output.PROGRESS)) {
            options.copyInto(sandbox, true);
            sandbox.keep();
            Output.line(sandbox.id());
        }
    }
}
