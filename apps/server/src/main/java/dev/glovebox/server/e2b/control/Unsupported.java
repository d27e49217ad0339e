package dev.glovebox.server.e2b.control;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.server.e2b.protocol.E2bError;
import java.util.List;

/** Refuses what we do not do, and says what to do instead. */
public final class Unsupported {
    private static final String BUILDS =
            "The operator makes an image with 'glovebox image build' or 'image pull', and its name is the template. A snapshot serves as one too.";
    private static final String VOLUMES =
            "The operator makes one with 'glovebox volume create' and lists it under 'volumes' in the key's policy. Then 'volumeMounts' takes its name.";
    private static final String SECRETS =
            "The operator stores one with 'glovebox secret set' and names it in a rule of the key's policy.";

    private Unsupported() {}

    public static List<Endpoint> endpoints() {
        return List.of(
                route("POST", "/v2/templates", "template builds", BUILDS),
                route("POST", "/v3/templates", "template builds", BUILDS),
                route("POST", "/templates/tags", "template tags", BUILDS),
                route("GET", "/volumes", "managing volumes", VOLUMES),
                route("POST", "/volumes", "managing volumes", VOLUMES),
                route("GET", "/secrets", "managing secrets", SECRETS),
                route("POST", "/secrets", "managing secrets", SECRETS),
                route("GET", "/sandboxes/{id}/logs", "sandbox logs", "Read: glovebox audit --sandbox ID"));
    }

    static void refuse(boolean asked, String what, String instead) {
        if (asked) {
            throw refusal(what, instead);
        }
    }

    private static Endpoint route(String method, String path, String what, String instead) {
        return new Endpoint(method, path, "Refuse " + what, _ -> {
            throw refusal(what, instead);
        });
    }

    private static GloveboxException refusal(String what, String instead) {
        return E2bError.invalid("Glovebox's E2B API does not support %s. %s", what, instead);
    }
}
