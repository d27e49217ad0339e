package dev.glovebox.cli;

import dev.glovebox.api.SafeText;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        description = "Announce new approvals at a URL.",
        subcommands = {WebhookCommand.Put.class, WebhookCommand.Get.class, WebhookCommand.Rm.class})
final class WebhookCommand {
    @Command(name = "set", description = "Post each new approval to a URL, as JSON.")
    static final class Put extends Subcommand {
        @Parameters(paramLabel = "URL", description = "An http or https URL.")
        String url = "";

        @Override
        int run() {
            glovebox().approvals().setWebhook(url);
            return 0;
        }
    }

    @Command(name = "get", description = "Print the URL, if one is set.")
    static final class Get extends Subcommand {
        @Override
        int run() throws IOException {
            Output.print(glovebox()
                    .approvals()
                    .webhook()
                    .map(url -> SafeText.line(url) + "\n")
                    .orElse(""));
            return 0;
        }
    }

    @Command(name = "rm", description = "Stop announcing.")
    static final class Rm extends Subcommand {
        @Override
        int run() {
            glovebox().approvals().setWebhook(null);
            return 0;
        }
    }
}
