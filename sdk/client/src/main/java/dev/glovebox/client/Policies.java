package dev.glovebox.client;

import dev.glovebox.client.wire.Rights;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** What the operator needs from the daemon to write a policy. */
public final class Policies {
    private final Http http;

    Policies(Http http) {
        this.http = http;
    }

    /** The smallest rules that cover what a sandbox was refused, each as YAML. It may have been removed since. */
    public List<String> suggest(String sandbox) {
        return http.get("/sandboxes/{}/policy/suggestion", sandbox)
                .as(Rights.Suggestion.class)
                .rules();
    }

    /** The base URLs that {@code registry} rules stand for, as guests see them, by kind. */
    public Map<String, List<String>> registries() {
        return http.get("/registries").asList(Rights.Registry.class).stream()
                .collect(Collectors.groupingBy(
                        Rights.Registry::kind,
                        TreeMap::new,
                        Collectors.mapping(Rights.Registry::url, Collectors.toList())));
    }
}
