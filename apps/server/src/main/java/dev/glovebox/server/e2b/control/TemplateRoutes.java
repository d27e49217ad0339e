package dev.glovebox.server.e2b.control;

import com.google.common.base.Strings;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.ImageInfo;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.api.support.Errors;
import dev.glovebox.policy.ImageReference;
import dev.glovebox.policy.Policy;
import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.runtime.Sandbox;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * E2B's templates, which are Glovebox's images and snapshots.
 *
 * <p>E2B lets a snapshot's name be used again, and Glovebox does not. So each is stored as
 * {@code e2b/NAME:TAG@BUILD}, with {@code .files} at the end if only its files count. The earlier build is removed once
 * the new one is complete.
 */
record TemplateRoutes(GloveboxRuntime runtime) {
    private static final String INTERPRETER = "code-interpreter-v1";
    private static final String TEAM = "glovebox/";
    private static final String TAG = ":default";
    private static final String FILES = ".files";
    private static final Pattern STORED = Pattern.compile("e2b/(.*)@[a-z0-9]+(?:\\.files)?");
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][\\w.-]{0,127}:[\\w.-]{1,64}");

    private record Take(@Nullable String name, @Nullable Boolean memory) {}

    private record Snapshot(String snapshotID, List<String> names) {}

    void declare(ControlRoutes routes) {
        routes.add("POST", "/sandboxes/{id}/snapshots", "Take a snapshot", this::take);
        routes.add("GET", "/snapshots", "List snapshots", this::snapshots);
        routes.add("DELETE", "/templates/{name}", "Remove a snapshot", this::remove);
        routes.add(
                "GET",
                "/templates",
                "List images",
                call -> images(call.caller()).map(TemplateRoutes::describe).toList());
        routes.add("GET", "/templates/aliases/{name}", "Check for an image or a snapshot", this::exists);
    }

    /** The start of a spec for a sandbox of this template. An image comes before a snapshot of the same name. */
    SandboxSpec.Builder spec(Principal caller, String template) {
        Optional<SnapshotInfo> snapshot = snapshots(caller, template).findFirst();
        if (snapshot.isEmpty() || isImage(caller, template)) {
            return SandboxSpec.builder().image(image(template));
        }
        String stored = Strings.nullToEmpty(snapshot.get().name());
        return SandboxSpec.builder()
                .from(snapshot.get().id())
                .filesOnly(STORED.matcher(stored).matches() && stored.endsWith(FILES));
    }

    private static String image(String template) {
        String name = template.endsWith(TAG) ? template.substring(0, template.length() - TAG.length()) : template;
        return name.equals(INTERPRETER) ? "interpreter" : name;
    }

    private boolean isImage(Principal caller, String template) {
        return images(caller)
                .map(image -> ImageReference.withoutLatest(image.name()))
                .anyMatch(ImageReference.withoutLatest(image(template))::equals);
    }

    private Stream<ImageInfo> images(Principal caller) {
        Optional<Policy> keyPolicy = runtime.ledger().keys().ceiling(caller.id());
        return runtime.images().list(Principal.OPERATOR).stream()
                .filter(image -> keyPolicy.isEmpty() || keyPolicy.get().allowsImage(image.name()));
    }

    /** The snapshots with this id or name, newest first. */
    private Stream<SnapshotInfo> snapshots(Principal caller, String idOrName) {
        String wanted = tagged(idOrName);
        return runtime.snapshots().list(caller).reversed().stream()
                .filter(snapshot -> wanted.equals(snapshot.id() + TAG)
                        || (snapshot.owner().equals(caller.name()) && wanted.equals(name(snapshot))));
    }

    private static String tagged(String name) {
        String bare = name.startsWith(TEAM) ? name.substring(TEAM.length()) : name;
        return bare.contains(":") ? bare : bare + TAG;
    }

    private static @Nullable String name(SnapshotInfo snapshot) {
        String stored = snapshot.name();
        if (stored == null) {
            return null;
        }
        Matcher ours = STORED.matcher(stored);
        return ours.matches() ? Strings.emptyToNull(ours.group(1)) : tagged(stored);
    }

    private static Snapshot describe(ControlCall call, SnapshotInfo snapshot) {
        String name = snapshot.owner().equals(call.caller().name()) ? name(snapshot) : null;
        return name == null
                ? new Snapshot(snapshot.id() + TAG, List.of())
                : new Snapshot(TEAM + name, List.of(TEAM + name));
    }

    private static Map<String, Object> describe(ImageInfo image) {
        List<String> names =
                image.name().equals("interpreter") ? List.of(INTERPRETER, image.name()) : List.of(image.name());
        return Map.ofEntries(
                Map.entry("templateID", image.name()),
                Map.entry("buildID", image.hash()),
                Map.entry("aliases", names),
                Map.entry("names", names),
                Map.entry("public", false),
                Map.entry("createdAt", image.createdAt()),
                Map.entry("updatedAt", image.createdAt()),
                Map.entry("diskSizeMB", image.size() / Sizes.MIB),
                Map.entry("envdVersion", SandboxViews.ENVD_VERSION),
                Map.entry("buildStatus", "ready"));
    }

    private Object take(ControlCall call) throws IOException {
        Take request = call.body(Take.class);
        String name = request.name == null || request.name.isEmpty() ? "" : tagged(request.name);
        if (!name.isEmpty() && !NAME.matcher(name).matches()) {
            throw Errors.invalid(
                    "A snapshot's name is up to 128 letters, digits, '_', '.' and '-', and may end in ':TAG'.");
        }
        String suffix = Boolean.FALSE.equals(request.memory) ? FILES : "";
        Sandbox sandbox = call.running(runtime.sandboxes());
        SnapshotInfo taken =
                sandbox.snapshot(name.isEmpty() && suffix.isEmpty() ? null : "e2b/" + name + "@" + Ids.next() + suffix);
        if (!name.isEmpty()) {
            snapshots(call.caller(), name)
                    .filter(old -> old.createdAt().isBefore(taken.createdAt())
                            && STORED.matcher(Strings.nullToEmpty(old.name())).matches())
                    .forEach(old -> runtime.snapshots().remove(call.caller(), old.id()));
        }
        return call.created(describe(call, taken));
    }

    private Object snapshots(ControlCall call) {
        String sandbox = call.query("sandboxID");
        String name = call.query("name");
        Stream<SnapshotInfo> matching = runtime.snapshots().list(call.caller()).stream()
                .filter(snapshot -> sandbox == null || sandbox.equals(snapshot.sandbox()))
                .filter(snapshot -> name == null || isCalled(snapshot, name));
        return call.page(matching, snapshot -> ControlCall.place(snapshot.createdAt(), snapshot.id()), false).stream()
                .map(snapshot -> describe(call, snapshot))
                .toList();
    }

    /** A name without a tag stands for all of its tags. */
    private static boolean isCalled(SnapshotInfo snapshot, String wanted) {
        return Stream.concat(Stream.of(snapshot.id() + TAG), Stream.ofNullable(name(snapshot)))
                .map(name -> wanted.contains(":") ? name : name.substring(0, name.lastIndexOf(':')) + TAG)
                .anyMatch(tagged(wanted)::equals);
    }

    private @Nullable Object remove(ControlCall call) {
        String name = call.context().pathParam("name");
        List<SnapshotInfo> found = snapshots(call.caller(), name).toList();
        if (found.isEmpty()) {
            Unsupported.refuse(
                    isImage(call.caller(), name),
                    "removing an image",
                    "The operator does that with: glovebox image rm");
            throw notFound(name);
        }
        found.forEach(snapshot -> runtime.snapshots().remove(call.caller(), snapshot.id()));
        return null;
    }

    private Object exists(ControlCall call) {
        String name = call.context().pathParam("name");
        if (!isImage(call.caller(), name)
                && snapshots(call.caller(), name).findAny().isEmpty()) {
            throw notFound(name);
        }
        return Map.of("templateID", name, "public", false);
    }

    private static GloveboxException notFound(String name) {
        return Errors.notFound("This key has no image or snapshot '%s'.".formatted(SafeText.line(name)));
    }
}
