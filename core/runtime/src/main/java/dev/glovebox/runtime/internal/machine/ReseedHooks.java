package dev.glovebox.runtime.internal.machine;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.channel.GuestSetup;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The files and variables with which Node and Python draw other random values in each copy of a sandbox. */
public final class ReseedHooks {
    private static final String FOLDER = "/run/glovebox/hooks";

    /** Under these options Node may not read the hook, and would not start. */
    private static final Pattern PERMISSION_MODEL = Pattern.compile("--(experimental-)?permission(?![\\w-])");

    private static final SecureRandom RANDOM = new SecureRandom();
    private static final List<GuestSetup.File> PROGRAMS = programs();

    private ReseedHooks() {}

    /** The hooks, and a new generation, by whose change they know of a restore. */
    public static List<GuestSetup.File> files() {
        byte[] generation = new byte[16];
        RANDOM.nextBytes(generation);
        List<GuestSetup.File> files = new ArrayList<>(PROGRAMS);
        files.add(file("generation", generation));
        return files;
    }

    /** Puts the hooks before the user's own values. A variable that the user has emptied stays empty. */
    public static Map<String, String> addTo(Map<String, String> env, List<String> argv) {
        Map<String, String> hooked = new HashMap<>(env);
        if (Stream.concat(argv.stream(), Stream.ofNullable(env.get("NODE_OPTIONS")))
                .noneMatch(PERMISSION_MODEL.asPredicate())) {
            hooked.merge("NODE_OPTIONS", "--require " + FOLDER + "/reseed.cjs", (own, hook) -> join(hook, " ", own));
        }
        hooked.merge("PYTHONPATH", FOLDER, (own, hook) -> join(hook, ":", own));
        return hooked;
    }

    private static String join(String hook, String separator, String own) {
        return own.isEmpty() || own.contains(hook) ? own : hook + separator + own;
    }

    private static List<GuestSetup.File> programs() {
        byte[] addon = resource("reseed.node");
        // Running processes have the addon mapped, so another release's must not be written over it.
        String addonName = "reseed-%08x.node".formatted(Arrays.hashCode(addon));
        String script = new String(resource("reseed.cjs"), UTF_8).replace("reseed.node", addonName);
        return List.of(
                file(addonName, addon),
                file("reseed.cjs", script.getBytes(UTF_8)),
                file("sitecustomize.py", resource("sitecustomize.py")),
                file("glovebox_reseed.py", resource("glovebox_reseed.py")));
    }

    private static GuestSetup.File file(String name, byte[] content) {
        return new GuestSetup.File(FOLDER + "/" + name, content, 0b110_100_100);
    }

    private static byte[] resource(String name) {
        try (InputStream source = ReseedHooks.class.getResourceAsStream("/dev/glovebox/guest/hooks/" + name)) {
            return Objects.requireNonNull(source, name).readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
