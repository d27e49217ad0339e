package dev.glovebox.cli;

import dev.glovebox.api.CommandSpec;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(description = "Open a shell in a sandbox.")
final class ShellCommand extends SandboxCommand {
    @Mixin
    ContextOptions context = new ContextOptions();

    @Override
    int run() throws IOException {
        CommandSpec shell = CommandSpec.of("sh", "-c", "command -v bash >/dev/null && exec bash; exec sh")
                .withEnv(context.env())
                .withWorkdir(context.workdir)
                .withUser(context.user)
                .withStdin(true)
                .withTerminal(Tty.isInput() ? Tty.DEFAULT_SIZE : null);
        return new Foreground(glovebox(), sandbox()).run(shell);
    }
}
