package dev.glovebox.isolation.assets;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Progress;
import dev.glovebox.api.SafeText;
import dev.glovebox.isolation.Asset;
import dev.glovebox.isolation.EngineAssets;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The engines, kernels, guest agents and images of one home, kept by hash. What has a recipe is built once in the
 * user's cache and linked from there, so a new home costs next to nothing and outlives the cache.
 */
public final class Assets {
    private static final String AGENT_RESOURCE = "/dev/glovebox/guest/agent";

    private final Store store;
    private final Cache cache;

    @GuardedBy("this")
    private @Nullable Asset agent;

    private Assets(Store store, Cache cache) {
        this.store = store;
        this.cache = cache;
    }

    /** Opens a store, with the cache in {@code GLOVEBOX_CACHE}, or else in the XDG cache folder. */
    public static Assets open(Path store) {
        return open(store, Cache.defaultFolder());
    }

    public static Assets open(Path store, Path cache) {
        return new Assets(new Store(store.toAbsolutePath()), new Cache(cache.toAbsolutePath()));
    }

    /** The folder that all of this user's homes share, for what can be made again. */
    public static Path userCache() {
        return Cache.defaultFolder().toAbsolutePath();
    }

    /** Why this host cannot run a level, as far as that shows without fetching its engine. */
    public static Optional<String> obstacle(Isolation level) {
        return HostRequirements.obstacle(level);
    }

    /** A level's engine assets, fetched if need be. Nothing is fetched for a level that has an {@link #obstacle}. */
    public EngineAssets engineAssets(Isolation level, Progress progress) {
        obstacle(level).ifPresent(reason -> {
            throw new GloveboxException(ErrorCode.ISOLATION_UNAVAILABLE, reason);
        });
        return level == Isolation.GVISOR
                ? new EngineAssets(built(Recipe.GVISOR, progress), null, agent())
                : new EngineAssets(built(Recipe.QEMU, progress), built(Recipe.KERNEL, progress), agent());
    }

    /** The {@link BuiltInImage} of this name, built if need be. */
    public Asset builtInImage(String name, Progress progress) {
        return built(recipeOf(name), progress);
    }

    /** The {@link BuiltInImage} of this name, if it has been built. */
    public Optional<Asset> installedImage(String name) {
        return installed(recipeOf(name));
    }

    /** Makes an image of a root file system's entries, which may be hostile. Owners, modes and links are kept, xattrs not. */
    public Asset imageOf(TarEntries files, Progress progress) {
        Asset engine = built(Recipe.GVISOR, progress);
        return store.add(image -> Erofs.write(engine, null, files, image));
    }

    /**
     * Makes an image of another one with a tar's files laid over it, which is quicker than packing all of them anew.
     * The tar may be an OCI layer, whose whiteouts remove files.
     */
    public Asset imageWithAdditions(Asset parent, InputStream tar) {
        Asset engine = built(Recipe.GVISOR, Progress.NONE);
        return store.add(image -> Erofs.write(engine, parent, new TarReader(tar), image));
    }

    public Optional<Asset> find(String hash) {
        return store.find(hash);
    }

    /**
     * Deletes every asset but these and the ones that this release starts new sandboxes from. The caller must make sure
     * that no image from {@link #imageOf} is still missing from the records that the hashes come from.
     */
    public void retain(Set<String> hashes) {
        Set<String> kept = new HashSet<>(hashes);
        kept.add(agent().hash());
        store.retain(kept, Arrays.stream(Recipe.values()).map(Recipe::key).collect(Collectors.toSet()));
    }

    private static Recipe recipeOf(String image) {
        return BuiltInImage.named(image)
                .orElseThrow(() -> new GloveboxException(
                        ErrorCode.IMAGE_NOT_FOUND,
                        "There is no built-in image '%s'. Use base or interpreter.".formatted(SafeText.line(image))))
                .recipe();
    }

    private Optional<Asset> installed(Recipe recipe) {
        return store.builtBy(recipe.key()).or(() -> cache.find(recipe).map(built -> store.link(recipe.key(), built)));
    }

    private Asset built(Recipe recipe, Progress progress) {
        return installed(recipe).orElseGet(() -> store.link(recipe.key(), cache.build(recipe, progress)));
    }

    private synchronized Asset agent() {
        if (agent == null) {
            agent = store.add(file -> {
                try (InputStream program = Assets.class.getResourceAsStream(AGENT_RESOURCE)) {
                    if (program == null) {
                        throw new GloveboxException(
                                ErrorCode.INTERNAL,
                                "The guest agent is missing: put glovebox-guest on the class path.");
                    }
                    Files.copy(program, file);
                }
            });
        }
        return agent;
    }
}
