package dev.glovebox.mcp.own;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.Ids;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.budget.Budgets;
import dev.glovebox.ledger.budget.KeyedCache;
import dev.glovebox.mcp.protocol.Messages;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** Cuts long output for a model, and keeps it for a while so that the model can read on. */
final class Outputs {
    private static final long MOST_PER_KEY = 32 * Sizes.MIB;
    private static final Duration MAX_IDLE = Duration.ofHours(1);

    private final KeyedCache<String, byte[]> kept;
    private final Map<String, Instant> lastUse = new ConcurrentHashMap<>();
    private final Clock clock;

    Outputs(Budgets budgets, Clock clock) {
        this.kept = new KeyedCache<>(budgets, 0, MOST_PER_KEY);
        this.clock = clock;
    }

    /** Drops the outputs of each key that has ended, or has not added or read one for long. */
    void sweep(Predicate<String> keyIsLive) {
        Instant limit = clock.instant().minus(MAX_IDLE);
        lastUse.forEach((key, used) -> {
            if ((used.isBefore(limit) || !keyIsLive.test(key)) && lastUse.remove(key, used)) {
                kept.forget(key);
            }
        });
    }

    /** Returns a short output whole. Of a long one it returns the start, the end and how to read the middle. */
    String show(Principal caller, OutputBuffer output) {
        byte[] start = output.takeStart();
        if (output.total() <= Page.SIZE) {
            return new String(start, UTF_8);
        }
        String id = Ids.next();
        boolean fits = kept.put(caller, id, start, start.length);
        lastUse.put(caller.id(), clock.instant());
        Page first = Page.of(start, 0, Page.SIZE / 2);
        String advice = fits
                ? "Read on with output_read, output \"%s\", offset %d.".formatted(id, first.next())
                : "This key's budget of memory has no room to keep it: to read it all, send the output to a file.";
        if (fits && output.total() > start.length) {
            advice += " Only the first %s are kept: for more, send the output to a file."
                    .formatted(Sizes.format(start.length));
        }
        return "%s\n[Cut: the output has %d bytes. %s Its end follows.]\n%s"
                .formatted(first.text(), output.total(), advice, output.tail());
    }

    String read(Principal caller, String id, long offset) {
        byte[] bytes = kept.get(caller, id);
        if (bytes == null) {
            throw Errors.notFound(
                    "No output '%s' is kept. Run the command again with its output sent to a file, and read that."
                            .formatted(Messages.brief(id)));
        }
        lastUse.put(caller.id(), clock.instant());
        int from = Math.clamp(offset, 0, bytes.length);
        Page page = Page.of(
                Arrays.copyOfRange(bytes, from, Math.min(bytes.length, from + Page.SIZE + 1)), offset, Page.SIZE);
        return page.more() ? page.text() + "\n" + page.cutNotice() : page.text();
    }
}
