package dev.glovebox.ledger;

import dev.glovebox.api.Sizes;
import java.util.HashMap;
import java.util.Map;

/** Limits how fast each sandbox may add to the trail: a bucket of bytes that refills steadily. */
final class AuditBudget {
    static final long BURST = 32 * Sizes.MIB;
    static final long BYTES_PER_SECOND = 32 * 1024;

    /** Once it has run dry, a bucket stays shut until it holds this much, so that few records announce it. */
    private static final long REOPENS_AT = 10 * BYTES_PER_SECOND;

    private static final int SWEEP_EVERY = 10_000;

    /** The answer to a wish to spend. */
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

    private final Map<String, Bucket> buckets = new HashMap<>();
    private int spent;

    synchronized Answer spend(String spender, int bytes, long now) {
        if (++spent % SWEEP_EVERY == 0) {
            buckets.values().removeIf(bucket -> bucket.bytesAt(now) == BURST);
        }
        Bucket bucket = buckets.getOrDefault(spender, new Bucket(BURST, now, false));
        long left = bucket.bytesAt(now);
        boolean granted = left >= (bucket.shut() ? Math.max(bytes, REOPENS_AT) : bytes);
        buckets.put(spender, new Bucket(granted ? left - bytes : left, now, !granted));
        return granted ? Answer.GRANTED : bucket.shut() ? Answer.REFUSED : Answer.FIRST_REFUSAL;
    }
}
