package dev.glovebox.cli.commands.sandbox;

import dev.glovebox.api.CommandSpec;
import dev.glovebox.cli.commands.CommandOptions;
import dev.glovebox.cli.commands.ContextOptions;
import dev.glovebox.cli.commands.SandboxCommand;
import dev.glovebox.cli.terminal.Foreground;
import dev.glovebox.cli.terminal.Output;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(description = "Run a command in a sandbox.", customSynopsis = "glovebox exec ID [OPTIONS] -- CMD...")
public final class ExecCommand extends SandboxCommand {
    @Mixin
    CommandOptions how = new CommandOptions();

    @Mixin
    ContextOptions context = new ContextOptions();

    @Parameters(
            index = "1..*",
            paramLabel = "CMD",
            parameterConsumer = CommandOptions.Rest.class,
            description = "The program and its arguments. No shell reads them.")
    List<String> argv = List.of();

    @Override
    protected void run() throws IOException {
        CommandSpec command = context.applyTo(how.spec(argv));
        if (how.detached) {
            Output.line(sandbox().start(command));
        } else {
            exitWith(new Foreground(glovebox(), sandbox()).run(command));
        }
    }
}
