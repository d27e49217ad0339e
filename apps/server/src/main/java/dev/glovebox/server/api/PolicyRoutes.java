package dev.glovebox.server.api;

import dev.glovebox.client.wire.Rights;
import dev.glovebox.policy.Rule;
import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.server.http.Access;
import dev.glovebox.server.http.Routes;

/** Help with writing a policy. */
record PolicyRoutes(GloveboxRuntime runtime) {
    void declare(Routes routes) {
        routes.get("/sandboxes/{id}/policy/suggestion", Access.OPERATOR, "Suggest rules for what was refused")
                .returns(
                        Rights.Suggestion.class,
                        call -> new Rights.Suggestion(runtime.advice().suggest(call.caller(), call.path("id")).stream()
                                .map(Rule::toString)
                                .toList()));
        routes.get("/registries", Access.OPERATOR, "List the addresses that registry rules stand for")
                .returnsList(
                        Rights.Registry.class,
                        call -> runtime.advice().registries(call.caller()).stream()
                                .map(address -> new Rights.Registry(
                                        address.kind().toString(),
                                        address.base().toString()))
                                .toList());
    }
}
