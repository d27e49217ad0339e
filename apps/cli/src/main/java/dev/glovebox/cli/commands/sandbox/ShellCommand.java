package dev.glovebox.cli.commands.sandbox;

import dev.glovebox.api.CommandSpec;
import dev.glovebox.cli.commands.ContextOptions;
import dev.glovebox.cli.commands.SandboxCommand;
import dev.glovebox.cli.terminal.Foreground;
import dev.glovebox.cli.terminal.Tty;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(description = "Open a shell in a sandbox.")
public final class ShellCommand extends SandboxCommand {
    @Mixin
    ContextOptions context = new ContextOptions();

    @Override
    protected void run() throws IOException {
        CommandSpec shell = CommandSpec.of("sh", "-c", "command -v bash >/dev/null && exec bash; exec sh")
                .withStdin(true)
                .withTerminal(Tty.isInput() ? Tty.DEFAULT_SIZE : null);
        exitWith(new Foreground(glovebox(), sandbox()).run(context.applyTo(shell)));
    }
}
