package dev.glovebox.cli;

import dev.glovebox.api.Durations;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** The commands, in the order that help shows them. */
final class Commands {
    private static final Map<String, Class<?>> BY_NAME = new LinkedHashMap<>();

    static {
        BY_NAME.put("run", RunCommand.class);
        BY_NAME.put("create", CreateCommand.class);
        BY_NAME.put("exec", ExecCommand.class);
        BY_NAME.put("shell", ShellCommand.class);
        BY_NAME.put("ps", ProcessCommands.Ps.class);
        BY_NAME.put("logs", ProcessCommands.Logs.class);
        BY_NAME.put("kill", ProcessCommands.Kill.class);
        BY_NAME.put("cp", CpCommand.class);
        BY_NAME.put("port", PortCommand.class);
        BY_NAME.put("ls", LifeCommands.Ls.class);
        BY_NAME.put("inspect", LifeCommands.Inspect.class);
        BY_NAME.put("extend", LifeCommands.Extend.class);
        BY_NAME.put("rm", LifeCommands.Rm.class);
        BY_NAME.put("pause", LifeCommands.Pause.class);
        BY_NAME.put("resume", LifeCommands.Resume.class);
        BY_NAME.put("snapshot", SnapshotCommand.class);
        BY_NAME.put("fork", HistoryCommands.Fork.class);
        BY_NAME.put("rollback", HistoryCommands.Rollback.class);
        BY_NAME.put("diff", HistoryCommands.Diff.class);
        BY_NAME.put("console", ConsoleCommand.class);
        BY_NAME.put("approvals", ApprovalCommands.Show.class);
        BY_NAME.put("approve", ApprovalCommands.Approve.class);
        BY_NAME.put("deny", ApprovalCommands.Deny.class);
        BY_NAME.put("webhook", WebhookCommand.class);
        BY_NAME.put("audit", AuditCommand.class);
        BY_NAME.put("secret", SecretCommand.class);
        BY_NAME.put("key", KeyCommand.class);
        BY_NAME.put("policy", PolicyCommand.class);
        BY_NAME.put("image", ImageCommand.class);
        BY_NAME.put("volume", VolumeCommand.class);
        BY_NAME.put("mcp", McpCommand.class);
        BY_NAME.put("serve", ServeCommand.class);
        BY_NAME.put("status", DaemonCommands.Status.class);
        BY_NAME.put("stop", DaemonCommands.Stop.class);
        BY_NAME.put("backup", BackupCommands.Backup.class);
        BY_NAME.put("restore", BackupCommands.Restore.class);
        BY_NAME.put("doctor", DaemonCommands.Doctor.class);
        BY_NAME.put("verify", VerifyCommand.class);
        BY_NAME.put("config", ConfigCommand.class);
        BY_NAME.put("completion", CompletionCommand.class);
    }

    private Commands() {}

    /** A parser that knows only the command which the arguments name, since reading all of them is slow. */
    static CommandLine parser(String... args) {
        boolean named = args.length > 0 && BY_NAME.containsKey(args[0]);
        return parserOf(named ? List.of(args[0]) : BY_NAME.keySet());
    }

    private static CommandLine parserOf(Collection<String> names) {
        CommandSpec root = CommandSpec.create().name("glovebox");
        root.usageMessage().description("Runs untrusted code in sandboxes that have their own kernel and no network.");
        root.addOption(OptionSpec.builder("-V", "--version")
                .versionHelp(true)
                .description("Print the version.")
                .build());
        var parser = new CommandLine(root);
        for (String name : names) {
            parser.addSubcommand(name, BY_NAME.get(name));
        }
        addHelp(parser);
        return parser.setExpandAtFiles(false)
                .setInterpolateVariables(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setOverwrittenOptionsAllowed(true)
                .registerConverter(Duration.class, Durations::parse);
    }

    private static void addHelp(CommandLine command) {
        command.getCommandSpec().usageMessage().width(100).sortOptions(false).abbreviateSynopsis(true);
        command.getCommandSpec()
                .addOption(OptionSpec.builder("-h", "--help")
                        .usageHelp(true)
                        .description("Show this help.")
                        .build());
        for (CommandLine below : new HashSet<>(command.getSubcommands().values())) {
            addHelp(below);
        }
    }
}
