package dev.glovebox.ledger;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Sizes;
import java.util.HashMap;
import java.util.Map;

/** Limits how fast each sandbox may add to the audit trail: a bucket of bytes that refills steadily. */
final class AuditBudget {
    static final long BURST = 32 * Sizes.MIB;
    static final long BYTES_PER_SECOND = 32 * 1024;

    /** An emptied bucket refuses until it holds this much, so that the records that announce refusals are few. */
    private static final long REOPENS_AT = 10 * BYTES_PER_SECOND;

    private static final int SWEEP_EVERY = 10_000;

    enum Answer {
        GRANTED,
        FIRST_REFUSAL,
        REFUSED
    }

    private record Bucket(long bytes, long at, boolean shut) {
        long bytesAt(long now) {
            return Math.min(BURST, bytes + Math.max(0, now - at) * BYTES_PER_SECOND / 1000);
        }
    }

    @GuardedBy("this")
    private final Map<String, Bucket> buckets = new HashMap<>();

    @GuardedBy("this")
    private int charges;

    synchronized Answer charge(String source, int bytes, long now) {
        if (++charges % SWEEP_EVERY == 0) {
            buckets.values().removeIf(bucket -> bucket.bytesAt(now) == BURST);
        }
        Bucket bucket = buckets.getOrDefault(source, new Bucket(BURST, now, false));
        long left = bucket.bytesAt(now);
        boolean granted = left >= (bucket.shut() ? Math.max(bytes, REOPENS_AT) : bytes);
        buckets.put(source, new Bucket(granted ? left - bytes : left, now, !granted));
        return granted ? Answer.GRANTED : bucket.shut() ? Answer.REFUSED : Answer.FIRST_REFUSAL;
    }
}
