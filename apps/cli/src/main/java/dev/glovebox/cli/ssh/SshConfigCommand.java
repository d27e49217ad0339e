package dev.glovebox.cli.ssh;

import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Output;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        description = "Set up ssh, scp, sftp, rsync and editors to reach each sandbox as NAME.glovebox.",
        footer = "It writes ~/.ssh/glovebox.conf, for the present daemon and key, and includes it in ~/.ssh/config.")
public final class SshConfigCommand extends Subcommand {
    @Option(names = "--print", description = "Print the configuration, and change nothing.")
    boolean print;

    @Override
    protected void run() throws IOException {
        String launcher = System.getProperty("glovebox.launcher");
        if (launcher == null) {
            throw Errors.invalid("ssh needs the path of the `glovebox` script. Run this command through that script.");
        }
        var _ = glovebox(); // It refuses a URL that is wrong or has no key, and makes no call.
        var config = new SshConfig(Path.of(launcher), System.getenv());
        if (print) {
            Output.print(config.text());
            if (config.hasKey()) {
                Output.note("Where GLOVEBOX_API_KEY is not set, ssh needs the key in %s, for your eyes only."
                        .formatted(config.keyFile()));
            }
            return;
        }
        config.install();
        Output.note("Wrote %s%s. Connect with: ssh NAME.glovebox"
                .formatted(config.file(), config.hasKey() ? ", and the key to " + config.keyFile() : ""));
    }
}
