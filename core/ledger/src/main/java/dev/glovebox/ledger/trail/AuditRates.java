package dev.glovebox.ledger.trail;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Sizes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Limits how fast records are added, with buckets of bytes that refill steadily. A record draws on its sandbox's bucket,
 * its key's and the one that all keys share. While that is empty, each key has a small one in its place, so busy keys
 * never shut out a quiet one. The operator's sandboxes have only their own. Guests' requests and the API's calls
 * each have a whole set of buckets, so no guest shuts out its owner.
 */
public final class AuditRates {
    /** A bucket fills in this time, so each MiB of its size is one KiB a second. */
    private static final long SECONDS_TO_FILL = 1024;

    /** An emptied bucket refuses for this long, so that the records that announce refusals are few. */
    private static final long SECONDS_SHUT = 10;

    private static final int SWEEP_EVERY = 10_000;

    private enum Scope {
        SANDBOX(32, "This sandbox acts"),
        KEY(128, "This key acts"),
        DAEMON(256, "All keys together act"),
        IN_PLACE_OF_DAEMON(8, "All keys together have used up the rate that they share. Meanwhile this key acts");

        final long size;
        final String who;

        Scope(long mebibytes, String who) {
            this.size = mebibytes * Sizes.MIB;
            this.who = who;
        }
    }

    private record Source(Scope scope, String id, boolean ofGuests) {}

    private record Bucket(long bytes, long at, boolean shut) {}

    @GuardedBy("this")
    private final Map<Source, Bucket> buckets = new HashMap<>();

    @GuardedBy("this")
    private int charges;

    /** Takes a record's size from each of its buckets, or from none. */
    public synchronized @Nullable AuditRefusal admit(AuditRow row) {
        int size = row.size();
        List<Source> sources = sources(row, size);
        for (Source source : sources) {
            if (!holds(source, row.time(), size)) {
                boolean first = !bucket(source, row.time()).shut();
                shut(source, row.time());
                Scope scope = source.scope();
                return new AuditRefusal(
                        "%s faster than the audit trail may record it, which is %s a second. Wait ten seconds, and slow down."
                                .formatted(scope.who, Sizes.format(scope.size / SECONDS_TO_FILL)),
                        first);
            }
        }
        sources.forEach(source -> take(source, row.time(), size, false));
        return null;
    }

    /** Counts a record that may not be refused, such as the end of something that was admitted. */
    public synchronized void count(AuditRow row) {
        if (row.payer() != null) {
            int size = row.size();
            sources(row, size)
                    .forEach(source -> take(
                            source, row.time(), size, bucket(source, row.time()).shut()));
        }
    }

    @GuardedBy("this")
    private List<Source> sources(AuditRow row, int size) {
        if (++charges % SWEEP_EVERY == 0) {
            for (Source source : List.copyOf(buckets.keySet())) {
                if (bucket(source, row.time()).bytes() == source.scope().size) {
                    buckets.remove(source);
                }
            }
        }
        List<Source> sources = new ArrayList<>();
        if (row.sandbox() != null) {
            sources.add(new Source(Scope.SANDBOX, row.sandbox(), row.isOfGuest()));
        }
        if (row.payer() != null) {
            sources.add(new Source(Scope.KEY, row.payer(), row.isOfGuest()));
            var daemon = new Source(Scope.DAEMON, "", row.isOfGuest());
            if (holds(daemon, row.time(), size)) {
                sources.add(daemon);
            } else {
                shut(daemon, row.time());
                sources.add(new Source(Scope.IN_PLACE_OF_DAEMON, row.payer(), row.isOfGuest()));
            }
        }
        return sources;
    }

    @GuardedBy("this")
    private boolean holds(Source source, long now, int size) {
        Bucket bucket = bucket(source, now);
        long reopensAt = source.scope().size / SECONDS_TO_FILL * SECONDS_SHUT;
        return bucket.bytes() >= (bucket.shut() ? Math.max(size, reopensAt) : size);
    }

    @GuardedBy("this")
    private void shut(Source source, long now) {
        buckets.put(source, new Bucket(bucket(source, now).bytes(), now, true));
    }

    @GuardedBy("this")
    private void take(Source source, long now, int size, boolean shut) {
        buckets.put(source, new Bucket(bucket(source, now).bytes() - size, now, shut));
    }

    /** A bucket as it is by now. */
    @GuardedBy("this")
    private Bucket bucket(Source source, long now) {
        long size = source.scope().size;
        Bucket old = buckets.getOrDefault(source, new Bucket(size, now, false));
        long refill = Math.max(0, now - old.at()) * (size / SECONDS_TO_FILL) / 1000;
        return new Bucket(Math.min(size, old.bytes() + refill), now, old.shut());
    }
}
