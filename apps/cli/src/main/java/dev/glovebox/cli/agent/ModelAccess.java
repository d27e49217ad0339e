package dev.glovebox.cli.agent;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SecretInfo;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.Glovebox;
import dev.glovebox.policy.EgressRoute;
import dev.glovebox.policy.Policy;
import dev.glovebox.policy.RegistryKind;
import dev.glovebox.policy.RuleParser;
import dev.glovebox.policy.SecretBinding;
import dev.glovebox.policy.decision.Judge;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How one run of an agent reaches its models: with which keys, and through which upstream. */
public final class ModelAccess {
    private static final Pattern API_VERSION = Pattern.compile("((?<!/)/v1(beta)?)?/*$");

    /** The way to one model, and the variable in which the program looks for that key. */
    record Way(Model model, SecretBinding key, EgressRoute route) {}

    private final Glovebox glovebox;
    private final Preset preset;
    private final Map<String, String> environment;
    private final HostKeys hostKeys;
    private final @Nullable Set<String> stored;
    private final boolean preview;
    private final boolean redirected;
    private final Map<String, String> values = new TreeMap<>();
    private final List<Way> ways;

    /** With an agent's key, the names of the stored secrets are null: only that key's policy can add one. */
    ModelAccess(
            Glovebox glovebox,
            Preset preset,
            @Nullable String upstream,
            GivenPolicy given,
            @Nullable Set<String> stored,
            Map<String, String> environment,
            boolean preview) {
        this.glovebox = glovebox;
        this.preset = preset;
        this.environment = environment;
        this.hostKeys = new HostKeys(ClientFolder.of(environment));
        this.stored = given.ofKey() ? null : stored;
        this.preview = preview;
        this.redirected = upstream != null;
        URI base = upstream == null ? null : baseAddress(upstream);
        if (isOperator()) {
            ways = choose(base, given.policy());
        } else if (base == null) {
            ways = preset.models().stream()
                    .map(model -> new Way(model, model.keys().getFirst(), EgressRoute.DIRECT))
                    .toList();
        } else {
            throw Errors.forbidden(
                    "Only the operator's policy can send a model's requests elsewhere. Leave --model-upstream out, and have"
                            + " the operator give it to `glovebox agent %s --print-policy` for your key."
                                    .formatted(preset.name()));
        }
    }

    /** Finds the keys, and stores nothing yet. If there is none, the error says how to give one. */
    public static ModelAccess find(Glovebox glovebox, Preset preset, @Nullable String upstream, GivenPolicy given) {
        return new ModelAccess(glovebox, preset, upstream, given, storedNames(glovebox), System.getenv(), false);
    }

    /** For an agent that still runs. It holds the placeholder of its present key, so no other may take that one's place. */
    public static ModelAccess keep(Glovebox glovebox, Preset preset, @Nullable String upstream, GivenPolicy given) {
        Set<String> named =
                storedNames(glovebox) == null ? null : Judge.of(given.policy()).secrets();
        Map<String, String> environment = new HashMap<>(System.getenv());
        preset.models().forEach(model -> model.keys().forEach(key -> environment.remove(key.name())));
        return new ModelAccess(glovebox, preset, upstream, given, named, environment, false);
    }

    /** For a policy that is only printed. It names each secret as its variable is named, and needs no key. */
    public static ModelAccess preview(Glovebox glovebox, Preset preset, @Nullable String upstream, GivenPolicy given) {
        return new ModelAccess(glovebox, preset, upstream, given, storedNames(glovebox), System.getenv(), true);
    }

    /** The variables of the agent's command, with placeholders for the keys. Under an agent's key the daemon sets them. */
    public Map<String, String> env() {
        Map<String, String> env = new HashMap<>();
        for (Way way : isOperator() ? ways : List.<Way>of()) {
            String variable = way.key.name();
            SecretBinding secret = Objects.requireNonNullElse(way.route.secret(), way.key);
            // A preset may have to tell its program how the key ends, and the proxy takes any value around a
            // placeholder.
            boolean odd = !secret.name().endsWith(variable) && secret.header().equalsIgnoreCase(way.key.header());
            env.put(variable, SecretBinding.placeholder(secret.name()) + (odd ? "_AS_" + variable : ""));
            way.route.basePath().ifPresent(_ -> env.put("GLOVEBOX_MODEL_UPSTREAM", "1"));
        }
        return env;
    }

    Preset preset() {
        return preset;
    }

    List<Way> ways() {
        return ways;
    }

    HostKeys hostKeys() {
        return hostKeys;
    }

    boolean isOperator() {
        return stored != null;
    }

    /** A printed policy gets no second try, so it must not name a registry for which the daemon has no address. */
    List<RegistryKind> usable(Set<RegistryKind> kinds) {
        if (!preview || !isOperator() || kinds.isEmpty()) {
            return List.copyOf(kinds);
        }
        Set<String> known = glovebox.policies().registries().keySet();
        return kinds.stream().filter(kind -> known.contains(kind.toString())).toList();
    }

    /** Whether this run named an upstream. */
    boolean isRedirected() {
        return redirected;
    }

    /** Gives the daemon the keys that came from variables. */
    void store(Consumer<String> notes) {
        values.forEach((name, value) -> {
            glovebox.secrets().set(name, value);
            if (!isStored(name)) {
                notes.accept(
                        "The daemon keeps your %s as the secret %s, until the last sandbox that uses it is removed."
                                .formatted(HostKeys.variableOf(name), name));
            }
        });
    }

    /** A failure here must not hide the outcome of the run, and the next removal of a sandbox tries again. */
    void removeUnusedKeys(Consumer<String> notes) {
        try {
            hostKeys.sweep(glovebox);
        } catch (GloveboxException | IOException e) {
            notes.accept("The daemon may still hold a key that no sandbox uses: " + e.getMessage());
        }
    }

    /** Empty for any caller but the operator. */
    static Optional<List<SecretInfo>> storedSecrets(Glovebox glovebox) {
        try {
            return Optional.of(glovebox.secrets().list());
        } catch (GloveboxException e) {
            if (e.code() != ErrorCode.FORBIDDEN) {
                throw e;
            }
            return Optional.empty();
        }
    }

    private static @Nullable Set<String> storedNames(Glovebox glovebox) {
        return storedSecrets(glovebox)
                .map(all -> all.stream().map(SecretInfo::name).collect(Collectors.toSet()))
                .orElse(null);
    }

    /** Every model that has a key. Once there is an upstream, no vendor is added, and a key is optional. */
    private List<Way> choose(@Nullable URI upstream, Policy given) {
        List<Model> routed = preset.models().stream()
                .filter(model -> model.routeIn(given).isPrivileged())
                .toList();
        boolean elsewhere =
                routed.stream().anyMatch(model -> model.routeIn(given).upstream() != null);
        List<Model> candidates = elsewhere ? routed : preset.models();
        List<Way> found = new ArrayList<>();
        for (Model model : candidates) {
            EgressRoute said = model.routeIn(given);
            if (upstream == null || found.isEmpty()) {
                way(
                                model,
                                new EgressRoute(
                                        said.secret(), upstream == null ? said.upstream() : upstream, said.ca(), null))
                        .or(() -> said.upstream() != null && upstream == null
                                ? Optional.of(keyless(model, said.upstream(), said))
                                : Optional.empty())
                        .ifPresent(found::add);
            }
        }
        Model first = candidates.getFirst();
        if (!found.isEmpty()) {
            return found;
        } else if (upstream != null) {
            return List.of(keyless(first, upstream, first.routeIn(given)));
        } else if (preview) {
            return List.of(bound(
                    first, first.keys().getFirst(), first.keys().getFirst().name(), first.routeIn(given)));
        }
        List<String> names = keyNames();
        throw Errors.invalid(
                "%s needs a key for its model. Set %s here, or store it once: `glovebox secret set %s`. It stays outside the"
                        + " sandbox either way. A local model needs only --model-upstream URL.",
                preset.description(), String.join(" or ", names), names.getFirst());
    }

    /** The secret that the policy names, or a stored one, or a variable, or the variable of an earlier run. */
    private Optional<Way> way(Model model, EgressRoute said) {
        SecretBinding named = said.secret();
        Optional<SecretBinding> kind = model.keyOf(named);
        if (named != null && kind.isEmpty()) {
            SecretBinding key = model.keys().stream()
                    .filter(each -> each.header().equalsIgnoreCase(named.header()))
                    .findFirst()
                    .orElse(model.keys().getFirst());
            return Optional.of(new Way(model, key, said));
        }
        List<SecretBinding> keys =
                Stream.concat(kind.stream(), model.keys().stream()).toList();
        return keys.stream()
                .filter(key -> isStored(key.name()))
                .findFirst()
                .map(key -> bound(model, key, key.name(), said))
                .or(() -> keys.stream()
                        .filter(key -> !variable(key.name()).isEmpty())
                        .findFirst()
                        .map(key -> bound(model, key, fromVariable(model, key.name(), said), said)))
                .or(() -> kind.filter(_ -> named != null && (preview || isStored(named.name())))
                        .map(key -> new Way(model, key, said)));
    }

    private String fromVariable(Model model, String variable, EgressRoute route) {
        String gateway = model.baseUrl() == null ? "" : variable(model.baseUrl());
        if (route.upstream() == null
                && !gateway.isEmpty()
                && !gateway.matches("(?i)https://" + Pattern.quote(model.host().value()) + "(:443)?(/.*)?")) {
            throw Errors.invalid(
                    "%1$s is set here, so %2$s may be a gateway's key, which %3$s must not get. Add --model-upstream \"$%1$s\", or unset %1$s.",
                    model.baseUrl(), variable, model.host());
        }
        String value = variable(variable);
        if (value.chars().anyMatch(Character::isISOControl)) {
            throw Errors.invalid("%s holds a line break or a control character. Set it to the key alone.", variable);
        } else if (preview) {
            return variable;
        }
        String name = hostKeys.nameFor(variable, value);
        values.put(name, value);
        return name;
    }

    /** A policy that names this kind of key may have put it in another header, as some gateways want. */
    private static Way bound(Model model, SecretBinding key, String name, EgressRoute said) {
        SecretBinding place = said.secret() != null
                        && model.keyOf(said.secret()).filter(key::equals).isPresent()
                ? said.secret()
                : key;
        var secret = new SecretBinding(name, place.header(), place.format(), place.username());
        return new Way(model, key, new EgressRoute(secret, said.upstream(), said.ca(), null));
    }

    private static Way keyless(Model model, @Nullable URI upstream, EgressRoute said) {
        return new Way(model, model.keys().getFirst(), new EgressRoute(null, upstream, said.ca(), null));
    }

    List<String> keyNames() {
        return preset.models().stream()
                .flatMap(model -> model.keys().stream())
                .map(SecretBinding::name)
                .distinct()
                .toList();
    }

    private boolean isStored(String name) {
        return stored != null && stored.contains(name);
    }

    private String variable(String name) {
        return environment.getOrDefault(name, "").strip();
    }

    /** The programs add the API's version themselves, and people write an address with or without it. */
    private static URI baseAddress(String typed) {
        try {
            return RuleParser.upstream(API_VERSION.matcher(typed.strip()).replaceFirst("") + "/**", false);
        } catch (GloveboxException e) {
            // The text is left out, since it may hold a password.
            throw Errors.invalid(
                    e,
                    "--model-upstream takes an address such as http://localhost:11434 or https://gateway.example.com/team,"
                            + " with no password or query.");
        }
    }
}
