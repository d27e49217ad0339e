package dev.glovebox.cli.commands.rights;

import dev.glovebox.api.SafeText;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Output;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        description = "Announce new approvals at a URL.",
        subcommands = {WebhookCommand.Put.class, WebhookCommand.Get.class, WebhookCommand.Rm.class})
public final class WebhookCommand {
    @Command(name = "set", description = "Post each new approval to a URL, as JSON.")
    static final class Put extends Subcommand {
        @Parameters(paramLabel = "URL", description = "An http or https URL.")
        String url = "";

        @Override
        protected void run() {
            glovebox().approvals().setWebhook(url);
        }
    }

    @Command(name = "get", description = "Print the URL, if one is set.")
    static final class Get extends Subcommand {
        @Override
        protected void run() throws IOException {
            var url = glovebox().approvals().webhook();
            Output.print(url.isPresent() ? SafeText.line(url.get()) + "\n" : "");
        }
    }

    @Command(name = "rm", description = "Stop announcing.")
    static final class Rm extends Subcommand {
        @Override
        protected void run() {
            glovebox().approvals().setWebhook(null);
        }
    }
}
