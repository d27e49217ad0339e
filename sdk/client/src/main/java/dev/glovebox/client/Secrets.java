package dev.glovebox.client;

import dev.glovebox.api.SecretInfo;
import dev.glovebox.client.wire.Rights;
import java.util.List;

/** Values that the proxy adds to requests. Only the operator manages them, and no call gives one back. */
public final class Secrets {
    private final Http http;

    Secrets(Http http) {
        this.http = http;
    }

    /** Sets or replaces a secret. */
    public void set(String name, String value) {
        http.put("/secrets/{}", name).json(new Rights.SecretValue(value)).send();
    }

    /** All secrets, by name and without their values. */
    public List<SecretInfo> list() {
        return http.get("/secrets").asList(SecretInfo.class);
    }

    /** Removes a secret. Requests that need it are refused from now on. */
    public void remove(String name) {
        http.delete("/secrets/{}", name).send();
    }
}
