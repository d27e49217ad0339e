package dev.glovebox.cli;

import dev.glovebox.api.CommandSpec;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(description = "Run a command in a sandbox.", customSynopsis = "glovebox exec ID [OPTIONS] -- CMD...")
final class ExecCommand extends SandboxCommand {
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
    int run() throws IOException {
        CommandSpec command = how.spec(argv)
                .withEnv(context.env())
                .withWorkdir(context.workdir)
                .withUser(context.user);
        if (how.detached) {
            Output.line(sandbox().start(command));
            return 0;
        }
        return new Foreground(glovebox(), sandbox()).run(command);
    }
}
