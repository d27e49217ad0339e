package dev.glovebox.runtime;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.ImageInfo;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.Role;
import dev.glovebox.api.SafeText;
import dev.glovebox.isolation.Asset;
import dev.glovebox.isolation.assets.Assets;
import dev.glovebox.isolation.assets.BuiltInImage;
import dev.glovebox.policy.ImageReference;
import dev.glovebox.runtime.oci.ImageConfig;
import java.io.InputStream;
import java.time.Clock;
import java.time.Instant;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The images of one home: the built-in ones, and those that the operator has added. As under Docker, a name with the
 * tag {@code latest} is the same as that name alone.
 */
public final class Images {
    private final Assets assets;
    private final Table<ImageInfo> table;
    private final Trail trail;
    private final Clock clock;
    private final Supplier<Stream<Shape>> inUse;
    private final Map<String, ImageInfo> added = new ConcurrentHashMap<>();

    /** Shared while an image is on its way into the table, and exclusive while unused assets are deleted. */
    private final ReentrantReadWriteLock adding = new ReentrantReadWriteLock();

    Images(Assets assets, Table<ImageInfo> table, Trail trail, Clock clock, Supplier<Stream<Shape>> inUse) {
        this.assets = assets;
        this.table = table;
        this.trail = trail;
        this.clock = clock;
        this.inUse = inUse;
        table.all().forEach(image -> added.put(key(image.name()), image));
    }

    /** Those that are on this host, by name. */
    public List<ImageInfo> list(Principal caller) {
        caller.requireOperator("list images");
        Stream<ImageInfo> builtIn = Arrays.stream(BuiltInImage.values())
                .flatMap(image -> assets.installedImage(image.toString()).map(asset -> info(image, asset)).stream());
        return Stream.concat(builtIn, added.values().stream())
                .sorted(Comparator.comparing(ImageInfo::name))
                .toList();
    }

    /** The image of this name. For the operator, a built-in one that is missing is built first. */
    public ImageInfo resolve(Principal caller, String name, Progress progress) {
        Optional<BuiltInImage> builtIn = BuiltInImage.named(name);
        if (builtIn.isEmpty()) {
            return added(Names.reference("an image", name));
        }
        Asset asset = caller.role() == Role.OPERATOR
                ? assets.builtInImage(name, progress)
                : assets.installedImage(name)
                        .orElseThrow(() -> new GloveboxException(
                                ErrorCode.IMAGE_NOT_FOUND,
                                "Image '%s' has not been built on this host. The operator builds it with: glovebox image build %s"
                                        .formatted(name, name)));
        return info(builtIn.get(), asset);
    }

    void requireKnown(String name) {
        if (BuiltInImage.named(name).isEmpty()) {
            added(name);
        }
    }

    /** The image that was added under this name. */
    public Optional<ImageInfo> find(Principal caller, String name) {
        caller.requireOperator("look at images");
        return Optional.ofNullable(added.get(key(name)));
    }

    private ImageInfo added(String name) {
        ImageInfo image = added.get(key(name));
        if (image == null) {
            throw new GloveboxException(
                    ErrorCode.IMAGE_NOT_FOUND,
                    "There is no image '%s' on this host. Use base or interpreter, see the others with `glovebox image ls`, or fetch it with `glovebox image pull`."
                            .formatted(SafeText.line(name)));
        }
        return image;
    }

    /** Gives an image a second name, which stays with these files when the first is removed or replaced. */
    public ImageInfo copy(Principal caller, String name, ImageInfo source) {
        return add(caller, name, ImageConfig.of(source), source.digest(), assets -> asset(source.hash()));
    }

    /** Makes an image of another one, with a tar's files laid over it. It replaces an earlier one of this name. */
    public ImageInfo extend(Principal caller, String name, String parentName, InputStream tar) {
        ImageInfo parent = resolve(caller, parentName, Progress.NONE);
        return add(
                caller,
                name,
                ImageConfig.of(parent),
                null,
                assets -> assets.imageWithAdditions(asset(parent.hash()), tar));
    }

    Asset asset(String hash) {
        return assets.find(hash)
                .orElseThrow(() -> new GloveboxException(
                        ErrorCode.IMAGE_NOT_FOUND, "The image was removed in the meantime. Add it again."));
    }

    /** Throws unless the caller may add an image of this name. */
    static void requireAddable(Principal caller, String name) {
        caller.requireOperator("add images");
        requireNotBuiltIn(key(Names.reference("an image", name)), "replaced. Pick another name");
    }

    /** The new image replaces an earlier one of this name, whose files go unless something needs them. */
    ImageInfo add(
            Principal caller, String name, ImageConfig config, @Nullable String digest, Function<Assets, Asset> make) {
        requireAddable(caller, name);
        trail.record(caller, "image.add", name);
        ImageInfo image;
        ImageInfo replaced;
        adding.readLock().lock();
        try {
            image = info(name, make.apply(assets), clock.instant(), config, digest);
            synchronized (added) {
                table.put(key(name), image);
                replaced = added.put(key(name), image);
            }
        } finally {
            adding.readLock().unlock();
        }
        if (replaced != null) {
            collect();
        }
        return image;
    }

    /** Removes the name. The files stay for as long as a sandbox or a snapshot needs them. */
    public void remove(Principal caller, String name) {
        caller.requireOperator("remove images");
        requireNotBuiltIn(name, "removed");
        trail.record(caller, "image.remove", added(name).name());
        synchronized (added) {
            table.delete(key(name));
            added.remove(key(name));
        }
        collect();
    }

    private static String key(String name) {
        return ImageReference.withoutLatest(name);
    }

    private static void requireNotBuiltIn(String name, String action) {
        if (BuiltInImage.named(name).isPresent()) {
            throw Names.invalid("The image '%s' is built in, and cannot be %s.", name, action);
        }
    }

    /** Deletes the engines, kernels, agents and images that nothing refers to, unless an image is being added. */
    void collect() {
        if (adding.writeLock().tryLock()) {
            try {
                assets.retain(Stream.concat(
                                inUse.get().flatMap(Shape::assets),
                                added.values().stream().map(ImageInfo::hash))
                        .collect(Collectors.toSet()));
            } finally {
                adding.writeLock().unlock();
            }
        }
    }

    private static ImageInfo info(BuiltInImage image, Asset asset) {
        Instant builtAt = Instant.ofEpochMilli(asset.path().toFile().lastModified());
        var config = new ImageConfig(image.user(), image.workdir(), image.env(), List.of(), List.of());
        return info(image.toString(), asset, builtAt, config, null);
    }

    private static ImageInfo info(
            String name, Asset asset, Instant createdAt, ImageConfig config, @Nullable String digest) {
        return new ImageInfo(
                name,
                asset.hash(),
                asset.path().toFile().length(),
                createdAt,
                config.user(),
                config.workdir(),
                config.env(),
                config.entrypoint(),
                config.cmd(),
                digest);
    }
}
