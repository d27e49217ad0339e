package dev.glovebox.server.e2b.control;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.Errors;

/** Refuses the parts of E2B's API that Glovebox lacks, and says what to do instead. */
final class Unsupported {
    private static final String BUILDS =
            "The operator makes an image with 'glovebox image build' or 'image pull', and its name is the template. A snapshot serves as one too.";
    private static final String VOLUMES =
            "The operator makes one with 'glovebox volume create' and lists it under 'volumes' in the key's policy. Then 'volumeMounts' takes its name.";
    private static final String SECRETS =
            "The operator stores one with 'glovebox secret set' and names it in a rule of the key's policy.";

    private Unsupported() {}

    static void declare(ControlRoutes routes) {
        declare(routes, "POST", "/v2/templates", "template builds", BUILDS);
        declare(routes, "POST", "/v3/templates", "template builds", BUILDS);
        declare(routes, "POST", "/templates/tags", "template tags", BUILDS);
        declare(routes, "GET", "/volumes", "managing volumes", VOLUMES);
        declare(routes, "POST", "/volumes", "managing volumes", VOLUMES);
        declare(routes, "GET", "/secrets", "managing secrets", SECRETS);
        declare(routes, "POST", "/secrets", "managing secrets", SECRETS);
        declare(routes, "GET", "/sandboxes/{id}/logs", "sandbox logs", "Read: glovebox audit --sandbox ID");
    }

    static void refuse(boolean asked, String what, String instead) {
        if (asked) {
            throw refusal(what, instead);
        }
    }

    private static void declare(ControlRoutes routes, String method, String path, String what, String instead) {
        routes.add(method, path, "Refuse " + what, _ -> {
            throw refusal(what, instead);
        });
    }

    private static GloveboxException refusal(String what, String instead) {
        return Errors.invalid("Glovebox's E2B API does not support %s. %s", what, instead);
    }
}
