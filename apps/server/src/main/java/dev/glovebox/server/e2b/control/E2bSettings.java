package dev.glovebox.server.e2b.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.client.wire.Json;
import dev.glovebox.runtime.Sandbox;
import org.jspecify.annotations.Nullable;

/** What a sandbox was created with that only E2B's API knows of. It is kept in a label, so forks inherit it. */
public record E2bSettings(
        int format,
        String template,
        long timeout,
        boolean autoResume,
        boolean autoPauseFiles,
        @Nullable Boolean allowInternetAccess,
        @Nullable Boolean allowPublicTraffic,
        @Nullable String maskRequestHost) {
    static final String LABEL = "glovebox.e2b";
    static final int FORMAT = 1;

    /** A sandbox that was made in another way has the defaults. */
    public static E2bSettings of(SandboxInfo info) {
        try {
            E2bSettings stored =
                    Json.read(info.labels().getOrDefault(LABEL, "{}").getBytes(UTF_8), E2bSettings.class);
            if (stored.template != null) {
                return stored;
            }
        } catch (GloveboxException _) {
            // It has no such label, or its maker gave it one with other content.
        }
        return new E2bSettings(FORMAT, info.image(), Timeouts.DEFAULT.toSeconds(), false, false, null, null, null);
    }

    String text() {
        return new String(Json.writeRequest(this), UTF_8);
    }

    /** Whether its ports take traffic with no token. The caller can close what the policy opens, and no more. */
    public boolean isPublic(Sandbox sandbox) {
        return !Boolean.FALSE.equals(allowPublicTraffic) && sandbox.previewsOpen();
    }
}
