package dev.glovebox.cli;

import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Output;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        description = "Print a script that completes commands and options in bash and zsh.",
        footer = "To use it: source <(glovebox completion)")
final class CompletionCommand extends Subcommand {
    @Parameters(arity = "0..1", paramLabel = "bash|zsh", description = "The script is the same for both.")
    Shell shell = Shell.BASH;

    enum Shell {
        BASH,
        ZSH
    }

    @Override
    protected void run() throws IOException {
        Output.print(picocli.AutoComplete.bash("glovebox", Commands.parser()));
    }
}
