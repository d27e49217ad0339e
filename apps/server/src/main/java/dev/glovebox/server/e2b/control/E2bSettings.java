package dev.glovebox.server.e2b.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.client.wire.Json;
import dev.glovebox.runtime.Sandbox;
import org.jspecify.annotations.Nullable;

/** The options of a create that the runtime has no field for. They are kept in a label, so forks inherit them. */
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

    /** A sandbox that was not made through E2B's API has the defaults. */
    public static E2bSettings of(SandboxInfo info) {
        try {
            E2bSettings stored =
                    Json.read(info.labels().getOrDefault(LABEL, "{}").getBytes(UTF_8), E2bSettings.class);
            if (stored.template != null) {
                return stored;
            }
        } catch (GloveboxException _) {
            // The sandbox's creator put other content in the label.
        }
        return new E2bSettings(FORMAT, info.image(), Timeouts.DEFAULT.toSeconds(), false, false, null, null, null);
    }

    String text() {
        return new String(Json.writeRequest(this), UTF_8);
    }

    /**
     * Whether the ports take traffic with no token. A caller can close ports that the policy opens, but not the
     * reverse.
     */
    public boolean isPublic(Sandbox sandbox) {
        return !Boolean.FALSE.equals(allowPublicTraffic) && sandbox.previewsOpen();
    }
}
