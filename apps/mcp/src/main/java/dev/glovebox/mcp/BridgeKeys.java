package dev.glovebox.mcp;

import dev.glovebox.api.Ids;
import dev.glovebox.api.NewKey;
import dev.glovebox.api.Principal;
import dev.glovebox.ledger.Keys;
import dev.glovebox.policy.Policy;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The temporary keys of stdio bridges. A bridge removes its key when it exits, so this is mostly about killed ones. */
final class BridgeKeys {
    private static final Logger LOG = LoggerFactory.getLogger(BridgeKeys.class);

    /** For a bridge that is never watched, such as one that was killed while no daemon ran. */
    private static final Duration LIFETIME = Duration.ofDays(3);

    /** Counted by the daemon's timer and not by the clock, so that time in which the host sleeps does not count. */
    private static final int MOST_SILENT_MINUTES = 15;

    private final Keys keys;
    private final Map<String, Integer> silentMinutes = new ConcurrentHashMap<>();

    BridgeKeys(Keys keys) {
        this.keys = keys;
    }

    NewKey create(Principal caller, Policy rights) {
        return keys.createTemporary(caller, "mcp-serve-" + Ids.next().substring(0, 8), rights.text(), LIFETIME);
    }

    /** A bridge that is {@code watched} has promised to come back each minute. */
    void renew(Principal caller, String id, boolean watched) {
        keys.renew(caller, id, LIFETIME);
        if (watched) {
            silentMinutes.put(id, 0);
        }
    }

    void minutePassed() {
        silentMinutes.keySet().removeIf(id -> !keys.isLive(id));
        silentMinutes.replaceAll((_, minutes) -> minutes + 1);
        silentMinutes.forEach((id, minutes) -> {
            if (minutes >= MOST_SILENT_MINUTES) {
                LOG.info("The key {} is removed, since its MCP connection has been silent for {} minutes", id, minutes);
                keys.revoke(Principal.OPERATOR, id);
            }
        });
    }
}
