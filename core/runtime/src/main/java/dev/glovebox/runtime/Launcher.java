package dev.glovebox.runtime;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.ImageInfo;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.Role;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.policy.Limits;
import dev.glovebox.runtime.diff.Layer;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Makes new sandboxes: afresh, or from a snapshot. */
final class Launcher {
    private final Parts parts;

    Launcher(Parts parts) {
        this.parts = parts;
    }

    Box create(Principal caller, SandboxSpec spec, Progress progress) {
        Ownership.requireUser(caller);
        if (spec.name() != null) {
            Names.name("a sandbox", spec.name());
        }
        Names.pairs("label", spec.labels());
        Names.variables(spec.env());
        var policy = new SandboxRecord.OwnPolicy(spec.policy(), caller.role() == Role.OPERATOR);
        Rules rules = Rules.of(parts.ledger(), caller, policy);
        parts.egress().check(rules.judge());
        Request request = new Request(caller, spec, policy, rules, progress);
        if (spec.from() == null) {
            if (spec.filesOnly()) {
                throw Names.invalid("--files-only opens a snapshot's files. Name the snapshot with --from.");
            }
            return fresh(request);
        }
        try (SnapshotStore.Held snapshot = parts.snapshots().hold(caller, spec.from())) {
            return spec.filesOnly() ? withFilesOf(request, snapshot) : restored(request, snapshot);
        }
    }

    private record Request(
            Principal caller, SandboxSpec spec, SandboxRecord.OwnPolicy policy, Rules rules, Progress progress) {}

    private Box fresh(Request request) {
        SandboxSpec spec = request.spec();
        String imageName = Objects.requireNonNullElse(spec.image(), "base");
        request.rules().requireImage(imageName);
        parts.images().requireKnown(imageName);
        Resources resources =
                Resources.of(spec, Resources.DEFAULT, request.rules().limits());
        List<VolumeMount> mounts = VolumeStore.checked(spec.volumes());
        Levels.Choice choice = parts.levels().choose(request.rules().levels(spec.isolation()), request.progress());
        ImageInfo image = parts.images().resolve(request.caller(), imageName, request.progress());
        Shape shape = Shape.of(choice.level(), choice.kit(), imageName, image.hash(), resources, mounts);
        SandboxRecord record =
                record(request, shape, new CommandDefaults(image.user(), image.workdir(), image.env()), null);
        return boot(request, record, live -> {});
    }

    private Box withFilesOf(Request request, SnapshotStore.Held snapshot) {
        SandboxSpec spec = request.spec();
        Shape old = snapshot.record.shape();
        List<Isolation> named = spec.isolation().isEmpty() ? List.of(old.isolation()) : spec.isolation();
        Levels.Choice choice = parts.levels().choose(request.rules().levels(named), request.progress());
        Shape shape = Shape.of(
                choice.level(),
                choice.kit(),
                old.imageName(),
                old.image(),
                Resources.of(spec, old.resources(), request.rules().limits()),
                VolumeStore.checked(spec.volumes()));
        Path layer = parts.layers().of(snapshot);
        SandboxRecord record = record(request, shape, snapshot.record.defaults(), snapshot.record);
        return boot(request, record, live -> Layer.apply(layer, live.guest.files(null, null)));
    }

    private Box boot(Request request, SandboxRecord record, Consumer<Live> fill) {
        return launch(request.caller(), record, request.rules(), box -> {
            Machines.Started started = parts.pool().take(record.shape(), request.progress());
            parts.lifecycle()
                    .run(box, record, started, null, fill.andThen(live -> settle(live, record, request.spec())));
        });
    }

    private Box restored(Request request, SnapshotStore.Held snapshot) {
        SandboxSpec spec = request.spec();
        Manifest manifest = snapshot.restorable();
        Shape shape = manifest.shape();
        if (!spec.isolation().isEmpty() && !spec.isolation().contains(shape.isolation())) {
            throw new GloveboxException(ErrorCode.SNAPSHOT_INCOMPATIBLE, """
                    Snapshot %s was taken on %s, and its memory runs on no other level. \
                    Give --isolation %s, or add --files-only to open its files in a fresh boot.""".formatted(
                            snapshot.id(), shape.isolation(), shape.isolation()));
        }
        if ((spec.image() != null && !spec.image().equals(shape.imageName()))
                || (!spec.volumes().isEmpty()
                        && !VolumeStore.checked(spec.volumes()).equals(shape.volumes()))
                || !Resources.of(spec, shape.resources(), Limits.NONE).equals(shape.resources())) {
            throw Names.invalid(
                    "A snapshot fixes the image, CPUs, memory, disk and volumes. Leave those out, or add --files-only.");
        }
        SandboxRecord record = record(request, shape, manifest.defaults(), snapshot.record);
        return restore(
                request.caller(),
                record,
                request.rules(),
                manifest,
                () -> parts.machines().restore(shape, snapshot.capture()),
                live -> settle(live, record, spec));
    }

    Box restore(
            Principal caller,
            SandboxRecord record,
            Rules rules,
            Manifest manifest,
            Supplier<Machines.Started> machine,
            Consumer<Live> prepare) {
        return launch(caller, record, rules, box -> {
            parts.deadlines().reset(box.id(), manifest.deadlines());
            parts.lifecycle().run(box, record, machine.get(), manifest.id(), prepare);
        });
    }

    private SandboxRecord record(
            Request request, Shape shape, CommandDefaults defaults, @Nullable SnapshotRecord from) {
        SandboxSpec spec = request.spec();
        Instant now = parts.clock().instant();
        String snapshot = from == null ? null : from.id();
        return new SandboxRecord(
                new SandboxRecord.Identity(
                        Ids.next(),
                        spec.name(),
                        request.caller(),
                        spec.labels(),
                        now,
                        snapshot,
                        from == null ? null : from.sandbox()),
                shape,
                defaults.overriddenBy(user(request, shape), spec.workdir(), spec.env()),
                request.policy(),
                Schedule.of(spec, request.rules().limits().lifetime(), now),
                snapshot,
                Status.starting(spec.filesOnly() ? null : snapshot));
    }

    private @Nullable String user(Request request, Shape shape) {
        String named = request.spec().user();
        if (!parts.machines().onlyRootWrites(shape) || "root".equals(named)) {
            return named;
        }
        request.progress()
                .step("Only root can make files in a gVisor volume, since the daemon is not root"
                        + (named == null ? ". Commands here run as root." : ". Use sudo, or -u root."));
        return named == null ? "root" : named;
    }

    private Box launch(Principal caller, SandboxRecord record, Rules rules, Consumer<Box> start) {
        Shape shape = record.shape();
        rules.require(shape);
        rules.require(record.schedule());
        Box box = parts.registry().admit(record, rules.limits());
        box.change(() -> {
            try {
                parts.volumes().claim(box.id(), shape);
                parts.trail()
                        .record(Trail.event(caller, "sandbox.create", shape.imageName())
                                .sandbox(box.id())
                                .policy(rules.judge().digest())
                                .detail("isolation", shape.isolation())
                                .detail("from", record.identity().from())
                                .detail("parent", record.identity().parent()));
                start.accept(box);
            } catch (RuntimeException e) {
                parts.lifecycle().discard(box);
                throw e;
            }
        });
        return box;
    }

    /** Checks the user and makes the working directory, where the caller named them. */
    private static void settle(Live live, SandboxRecord record, SandboxSpec spec) {
        CommandDefaults defaults = record.defaults();
        if (spec.user() != null) {
            live.guest.files(defaults.user(), "/").stat("/");
        }
        if (spec.workdir() != null) {
            live.guest.provideDirectory(defaults.user(), defaults.workdir());
        }
    }
}
