package dev.glovebox.cli.commands.rights;

import dev.glovebox.api.SafeText;
import dev.glovebox.cli.commands.PolicyOptions;
import dev.glovebox.cli.commands.SandboxCommand;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.policy.Policy;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        description = "Check, try out and change policies.",
        subcommands = {
            PolicyCommand.Check.class,
            PolicyExplainCommand.class,
            PolicyCommand.Get.class,
            PolicyCommand.Put.class,
            PolicyCommand.Suggest.class
        })
public final class PolicyCommand {
    @Command(name = "check", description = "Read a policy file, and report its first mistake.")
    static final class Check extends Subcommand {
        @Parameters(paramLabel = "FILE", description = "The policy.")
        Path file = Path.of("");

        @Override
        protected void run() throws IOException {
            Policy policy = PolicyOptions.read(file);
            policy.warnings().forEach(Output::note);
            int rules = policy.egress().size();
            Output.line(
                    "Valid: %d egress %s, digest %s.".formatted(rules, rules == 1 ? "rule" : "rules", policy.digest()));
        }
    }

    @Command(name = "get", description = "Print a sandbox's own policy.")
    static final class Get extends SandboxCommand {
        @Override
        protected void run() throws IOException {
            Output.print(SafeText.block(sandbox().policy()));
        }
    }

    @Command(
            name = "set",
            description = "Replace a sandbox's policy, and close the connections that it does not allow.")
    static final class Put extends SandboxCommand {
        @Parameters(index = "1", paramLabel = "FILE", description = "The new policy.")
        Path file = Path.of("");

        @Override
        protected void run() throws IOException {
            Policy policy = PolicyOptions.read(file);
            policy.warnings().forEach(Output::note);
            sandbox().setPolicy(policy.text());
        }
    }

    @Command(name = "suggest", description = "Print the smallest rules that cover what a sandbox was refused.")
    static final class Suggest extends Subcommand {
        @Parameters(paramLabel = "ID", description = "A sandbox's id or name. One that is removed needs its id.")
        String id = "";

        @Option(names = "--json", description = "Print JSON: a list of rules, each as YAML.")
        boolean json;

        @Override
        protected void run() throws IOException {
            List<String> rules = glovebox().policies().suggest(id);
            if (json) {
                Output.json(rules);
                return;
            }
            Output.line(rules.isEmpty() ? "egress: []" : "egress:");
            for (String rule : rules) {
                Output.line("  - " + SafeText.line(rule));
            }
            Output.note(
                    rules.isEmpty()
                            ? "Nothing was refused for want of a rule."
                            : "The guest chose these requests. Read the rules before you add them.");
        }
    }
}
