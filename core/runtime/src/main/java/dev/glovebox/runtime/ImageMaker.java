package dev.glovebox.runtime;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.ImageInfo;
import dev.glovebox.api.ImageOrigin;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.RegistryLogin;
import dev.glovebox.api.SafeText;
import dev.glovebox.egress.oci.ImageOrigins;
import dev.glovebox.isolation.Asset;
import dev.glovebox.isolation.assets.Assets;
import dev.glovebox.policy.ImageReference;
import dev.glovebox.runtime.oci.ImageArchive;
import dev.glovebox.runtime.oci.ImageConfig;
import dev.glovebox.runtime.oci.OciImage;
import dev.glovebox.runtime.oci.RemoteImage;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Adds images for the operator: from a registry, an archive or a sandbox. Each replaces an earlier one of its name. One
 * that fails leaves the images as they were.
 */
public final class ImageMaker {
    /** Unpacking holds all of an image's paths in memory. */
    private static final ReentrantLock UNPACKING = new ReentrantLock(true);

    private final Parts parts;
    private final Path home;

    ImageMaker(Parts parts, Path home) {
        this.parts = parts;
        this.home = home;
    }

    /** Where a reference would be fetched from. Nothing is asked of that registry. */
    public ImageOrigin origin(Principal caller, String reference) {
        caller.requireOperator("pull images");
        return ImageOrigins.of(ImageReference.parse(reference));
    }

    /** Unless a name is given, the reference is the name. Layers are not fetched for an image that is here already. */
    public ImageInfo pull(
            Principal caller,
            String reference,
            @Nullable String name,
            @Nullable RegistryLogin login,
            Progress progress) {
        ImageOrigin origin = origin(caller, reference);
        String as = Objects.requireNonNullElse(name, reference);
        Images.requireAddable(caller, as);
        parts.trail().record(caller, "image.pull", origin.toString());
        progress.step("Fetching " + origin);
        try {
            var remote = new RemoteImage(parts.egress().repository(origin, login), origin.version());
            OciImage image = remote.resolve();
            Optional<ImageInfo> same = parts.images().list(caller).stream()
                    .filter(present -> remote.digest().equals(present.digest()))
                    .findAny();
            return same.isPresent()
                    ? parts.images().copy(caller, as, same.get())
                    : add(caller, as, image, remote.digest(), progress);
        } catch (IOException e) {
            throw new GloveboxException(
                    ErrorCode.REGISTRY_FAILED,
                    "The registry broke off while it sent %s: %s. Try again."
                            .formatted(origin, SafeText.line(String.valueOf(e.getMessage()))),
                    e);
        }
    }

    /** Reads what {@code docker save} wrote, or a tar of an OCI layout. The name also picks one image of several. */
    public ImageInfo importArchive(Principal caller, InputStream tar, @Nullable String name, Progress progress) {
        caller.requireOperator("import images");
        if (name != null) {
            Images.requireAddable(caller, name);
        }
        return Disk.attempt("import the image", () -> {
            try (var archive = new ImageArchive(home)) {
                ImageArchive.Named found = archive.read(tar, name);
                return add(caller, found.name(), found.image(), null, progress);
            }
        });
    }

    /** Makes an image of a sandbox's files and defaults. The files are read from a snapshot, so the guest has no say. */
    public ImageInfo commit(Principal caller, String name, String sandbox, @Nullable String user, Progress progress) {
        Images.requireAddable(caller, name);
        Box box = parts.registry().find(caller, sandbox);
        if (user != null) {
            new SandboxHandle(parts, box, caller).files(user).stat("/");
        }
        progress.step("Packing the image");
        try (SnapshotStore.Held snapshot = parts.captures().now(box, caller, "image.commit")) {
            Shape shape = snapshot.record.shape();
            CommandDefaults defaults = snapshot.record.defaults();
            Optional<ImageInfo> parent = parts.images()
                    .find(caller, shape.imageName())
                    .filter(image -> image.hash().equals(shape.image()));
            var config = new ImageConfig(
                    Objects.requireNonNullElse(user, defaults.user()),
                    defaults.workdir(),
                    defaults.env(),
                    parent.map(ImageInfo::entrypoint).orElse(List.of()),
                    parent.map(ImageInfo::cmd).orElse(List.of()));
            Path layer = parts.layers().of(snapshot);
            return parts.images()
                    .add(
                            caller,
                            name,
                            config,
                            null,
                            assets -> Disk.attempt("pack the image", () -> {
                                try (InputStream tar = new BufferedInputStream(Files.newInputStream(layer))) {
                                    return assets.imageWithAdditions(
                                            parts.images().asset(shape.image()), tar);
                                }
                            }));
        }
    }

    private ImageInfo add(Principal caller, String name, OciImage image, @Nullable String digest, Progress progress) {
        return parts.images().add(caller, name, image.config(), digest, assets -> unpack(image, assets, progress));
    }

    private Asset unpack(OciImage image, Assets assets, Progress progress) {
        if (!UNPACKING.tryLock()) {
            progress.step("Waiting for another image to be unpacked");
            UNPACKING.lock();
        }
        try {
            return Disk.attempt(
                    "unpack the image", () -> image.unpack(home, progress, files -> assets.imageOf(files, progress)));
        } finally {
            UNPACKING.unlock();
        }
    }
}
