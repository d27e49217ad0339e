package dev.glovebox.cli.commands.rights;

import dev.glovebox.api.AuditCheck;
import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditPage;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Decision;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.commands.RetentionCommand;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.client.Audit;
import dev.glovebox.client.Feed;
import java.io.IOException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        description = "Print the audit trail, oldest first.",
        subcommands = {AuditCommand.Verify.class, AuditCommand.Retention.class})
public final class AuditCommand extends Subcommand {
    private static final int PAGE = 1000;
    private static final String TIME = "How long ago, such as 8h, or a date or time.";

    @Option(
            names = "--sandbox",
            paramLabel = "ID",
            description = "Only this sandbox's. A name matches each sandbox that has had it.")
    @Nullable
    String sandbox;

    @Option(names = "--key", paramLabel = "NAME", description = "Only this key's.")
    @Nullable
    String key;

    @Option(names = "--verdict", paramLabel = "V", description = "Only allow, ask or deny.")
    @Nullable
    Decision verdict;

    @Option(names = "--action", paramLabel = "A", description = "Only this action, or those of a kind such as egress.")
    @Nullable
    String action;

    @Option(names = "--since", paramLabel = "T", description = TIME)
    @Nullable
    String since;

    @Option(names = "--until", paramLabel = "T", description = TIME)
    @Nullable
    String until;

    @Option(
            names = {"-n", "--tail"},
            paramLabel = "N",
            description = "Start with the last N records, up to 1000.")
    @Nullable
    Integer tail;

    @Option(
            names = {"-f", "--follow"},
            description = "Go on printing records as they are written.")
    boolean follow;

    @Option(names = "--json", description = "Print each record as a line of JSON.")
    boolean json;

    @Override
    protected void run() throws IOException {
        if (tail != null && (tail < 0 || tail > PAGE)) {
            throw Errors.invalid("--tail is from 0 to 1000. For more, use --since.");
        }
        Instant start = time(since);
        Instant end = time(until);
        var filter = new AuditFilter(sandbox, key, verdict, action, start, end);
        Audit audit = glovebox().audit();
        AuditPage page;
        if (tail != null) {
            page = audit.before(filter, Long.MAX_VALUE, Math.max(1, tail));
            List<AuditRecord> last = new ArrayList<>(page.records());
            for (AuditPage older = page; older.more() && last.size() < tail; last.addAll(0, older.records())) {
                older = audit.before(filter, last.getFirst().seq(), tail - last.size());
            }
            print(tail == 0 ? List.of() : last);
        } else {
            page = new AuditPage(List.of(), 0);
            do {
                page = audit.after(filter, page.next(), PAGE);
                print(page.records());
            } while (page.more());
        }
        if (follow) {
            try (Feed<AuditRecord> feed = audit.follow(filter, page.next())) {
                while (true) {
                    print(List.of(feed.next()));
                }
            }
        }
    }

    private void print(List<AuditRecord> records) throws IOException {
        if (json) {
            for (AuditRecord record : records) {
                Output.jsonLine(record);
            }
        } else {
            for (String line : AuditLines.of(records)) {
                Output.line(line);
            }
        }
    }

    private static @Nullable Instant time(@Nullable String typed) {
        return typed == null ? null : Times.parse(typed, Clock.system(ZoneId.systemDefault()));
    }

    @Command(
            name = "retention",
            description = "Print how long records are kept, or set it. Older ones are removed at once.")
    static final class Retention extends RetentionCommand {
        @Override
        public Optional<Duration> get() {
            return glovebox().audit().retention();
        }

        @Override
        public void set(@Nullable Duration keep) {
            glovebox().audit().setRetention(keep);
        }
    }

    @Command(name = "verify", description = "Check that no record was changed, moved or cut. Exits with 1 if one was.")
    static final class Verify extends Subcommand {
        @Option(names = "--json", description = "Print JSON.")
        boolean json;

        @Override
        protected void run() throws IOException {
            AuditCheck check = glovebox().audit().verify();
            if (json) {
                Output.json(check);
            } else if (check.intact()) {
                Output.line("The audit trail is intact: %d records, ending in %s."
                        .formatted(check.records(), check.head()));
            } else {
                Output.line("The audit trail is DAMAGED. " + check.problem());
            }
            exitWith(check.intact() ? 0 : 1);
        }
    }
}
