package dev.glovebox.cli.commands.daemon;

import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.commands.MachineOptions;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.cli.terminal.Table;
import dev.glovebox.cli.verify.Verification;
import dev.glovebox.cli.verify.VerificationReport;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Check with canaries that this installation contains a guest's root. Exits with 1 if not.")
public final class VerifyCommand extends Subcommand {
    @Option(
            names = "--isolation",
            paramLabel = "LIST",
            description = "The levels to accept, best first. Default: the configured ones.")
    @Nullable
    String isolation;

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Override
    protected void run() throws IOException {
        if (!DaemonCommands.isLocal()) {
            throw Errors.invalid("`verify` plants its canaries on the daemon's host. "
                    + "Run it there, as the daemon's user and without GLOVEBOX_URL.");
        }
        VerificationReport report = Verification.run(glovebox(), MachineOptions.levels(isolation), Output.PROGRESS);
        if (json) {
            Output.json(report);
        } else {
            show(report);
        }
        exitWith(report.passed() ? 0 : 1);
    }

    private static void show(VerificationReport report) throws IOException {
        Output.line("Isolation: %s (%s)\n"
                .formatted(report.isolation(), report.isolation().meaning()));
        var table = new Table();
        report.checks().forEach(check -> table.row(check.passed() ? "pass" : "FAIL", check.name(), check.claim()));
        table.print();
        Output.line("");
        var failed = report.checks().stream().filter(check -> !check.passed()).toList();
        for (var check : failed) {
            Output.line(SafeText.line(check.name() + ": " + check.problem()));
        }
        int all = report.checks().size();
        Output.line("%d of %d checks passed, each with its positive control.".formatted(all - failed.size(), all));
    }
}
