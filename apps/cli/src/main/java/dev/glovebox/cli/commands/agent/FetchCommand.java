package dev.glovebox.cli.commands.agent;

import dev.glovebox.api.Exit;
import dev.glovebox.api.ProcessInfo;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxState;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Output;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(description = "Bring an agent's work home now, and print its branch.")
public final class FetchCommand extends Subcommand {
    @Parameters(arity = "1..*", paramLabel = "NAME", description = "A sandbox of `glovebox agent`, running or not.")
    List<String> names = List.of();

    @Override
    protected void run() {
        forEach(names, name -> {
            try {
                fetch(sandbox(name).info());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    private void fetch(SandboxInfo info) throws IOException {
        AgentSandbox agent = AgentSandbox.of(glovebox(), info);
        var ending = new AgentEnding(glovebox(), agent.checkoutHere(), agent, Output::note);
        Optional<ProcessInfo> last = info.state() == SandboxState.RUNNING ? agent.unreported() : Optional.empty();
        Exit exit = last.map(ProcessInfo::exit).orElse(null);
        String branch = ending.bringHome(exit).branch();
        if (branch != null) {
            Output.line(branch);
        }
    }
}
