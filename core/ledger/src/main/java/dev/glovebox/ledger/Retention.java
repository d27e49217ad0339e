package dev.glovebox.ledger;

import dev.glovebox.api.Principal;
import dev.glovebox.api.support.Errors;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** How long records or snapshots are kept: for ever, unless the operator says otherwise. */
public final class Retention {
    private static final Logger LOG = LoggerFactory.getLogger(Retention.class);

    /** A bare number is seconds, and a slip of that kind must not remove everything. */
    private static final Duration SHORTEST = Duration.ofDays(1);

    private final Settings settings;
    private final String kind;
    private final Consumer<Instant> removeBefore;
    private final Clock clock;

    /** The kind, such as {@code audit}, names the setting. */
    public Retention(Settings settings, String kind, Consumer<Instant> removeBefore, Clock clock) {
        this.settings = settings;
        this.kind = kind;
        this.removeBefore = removeBefore;
        this.clock = clock;
    }

    public Optional<Duration> get() {
        return settings.get(setting()).map(Duration::parse);
    }

    /** Removes what is older now, and every hour from now on. Null keeps all. If removing fails, the setting stays. */
    public void set(Principal caller, @Nullable Duration keep) {
        if (keep != null && keep.compareTo(SHORTEST) < 0) {
            throw Errors.invalid("The shortest retention is a day. Write a time such as 90d.");
        }
        settings.set(caller, setting(), keep == null ? null : keep.toString());
        removeOld();
    }

    /** Removes what is too old by now. A failure is logged. */
    public void enforce() {
        try {
            removeOld();
        } catch (RuntimeException e) {
            LOG.warn("Could not enforce {}: {}", setting(), e.getMessage());
        }
    }

    private void removeOld() {
        get().ifPresent(keep -> removeBefore.accept(clock.instant().minus(keep)));
    }

    private String setting() {
        return kind + ".retention";
    }
}
