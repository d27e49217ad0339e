package dev.glovebox.client;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.client.wire.Rights;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The saved states of sandboxes. To start from a snapshot, name it in {@link SandboxSpec#from}. */
public final class Snapshots {
    private final Http http;

    Snapshots(Http http) {
        this.http = http;
    }

    /** The snapshots that the key may see, oldest first. */
    public List<SnapshotInfo> list() {
        return http.get("/snapshots").asList(SnapshotInfo.class);
    }

    /** Finds a snapshot, or throws {@link ErrorCode#SNAPSHOT_NOT_FOUND}. */
    public SnapshotInfo get(String idOrName) {
        return http.get("/snapshots/{}", idOrName).as(SnapshotInfo.class);
    }

    /** Deletes a snapshot. */
    public void remove(String idOrName) {
        http.delete("/snapshots/{}", idOrName).send();
    }

    /** How long snapshots are kept. Empty is for ever. */
    public Optional<Duration> retention() {
        return Optional.ofNullable(
                http.get("/snapshot-retention").as(Rights.Retention.class).keep());
    }

    /** Removes older unnamed snapshots, now and from now on. Null keeps all. Only the operator may call this. */
    public void setRetention(@Nullable Duration keep) {
        http.put("/snapshot-retention").json(new Rights.Retention(keep)).send();
    }
}
