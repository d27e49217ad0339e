package dev.glovebox.client;

import dev.glovebox.api.KeyInfo;
import dev.glovebox.api.KeySpec;
import dev.glovebox.api.NewKey;
import java.util.List;

/** The credentials of agents and approvers. Only the operator manages them. */
public final class Keys {
    private final Http http;

    Keys(Http http) {
        this.http = http;
    }

    /** Makes a key. The daemon never returns its text again. */
    public NewKey create(KeySpec spec) {
        return http.post("/keys").json(spec).as(NewKey.class);
    }

    /** All keys, oldest first. */
    public List<KeyInfo> list() {
        return http.get("/keys").asList(KeyInfo.class);
    }

    /** Revokes a key. Its sandboxes stay, but lose all egress. */
    public void remove(String idOrName) {
        http.delete("/keys/{}", idOrName).send();
    }
}
