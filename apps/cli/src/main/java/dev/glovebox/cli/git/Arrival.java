package dev.glovebox.cli.git;

import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.archive.HostGit;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.stream.Stream;

/** A guest's objects in quarantine. The repository sees none of them until all are checked and {@link #admit} is called. */
final class Arrival implements AutoCloseable {
    private final Checkout checkout;
    private final ArrivalLimits limits;
    private final Scratch scratch;
    private final Path offered;
    private final Path checked;

    Arrival(Checkout checkout, ArrivalLimits limits) throws IOException {
        this.checkout = checkout;
        this.limits = limits;
        // On the repository's own disk, under a name that `git gc` clears away if this process is killed.
        scratch = Scratch.of(Files.createTempDirectory(checkout.objects(), "tmp_objdir-glovebox-"));
        offered = scratch.folder().resolve("offered");
        checked = scratch.folder().resolve("checked");
    }

    /** Takes in and checks what this machine lacks of the work in the guest's repository at a path. */
    void receive(Workspace workspace, String path, Survey survey) throws IOException {
        List<String> request = new ArrayList<>(List.of("pack", path));
        request.addAll(survey.ids());
        checkout.commitsAmong(survey.bases).stream().limit(1000).forEach(id -> request.add("^" + id));
        checkout.git
                .list("for-each-ref", "--count=1000", "--sort=-committerdate", "--format=^%(objectname)", "refs/heads")
                .forEach(request::add);
        Path pack = Files.createDirectories(offered.resolve("pack")).resolve("pack-guest.pack");
        try (OutputStream out = Files.newOutputStream(pack)) {
            workspace.stream(request, out, limits.packBytes());
        }
        PackMeter.check(pack, checkout.objectFormat.equals("sha1") ? 20 : 32, limits);
        try {
            check(pack, survey.ids());
        } catch (HostGit.Failed e) {
            throw Errors.guestFailed("The work did not pass git's checks: " + e.getMessage() + ".");
        }
    }

    /** Only what the tips reach and this machine lacks is kept, so old history is not judged by today's rules. */
    private void check(Path pack, List<String> tips) throws IOException {
        HostGit host = checkout.git.until(Instant.now().plus(limits.time())).with("-c", "pack.writeReverseIndex=false");
        HostGit both = host.withObjectsOf(offered);
        host.run("index-pack", pack.toString());
        if (!both.list(tips, "cat-file", "--batch-check=%(objecttype)").stream().allMatch("commit"::equals)) {
            throw Errors.guestFailed("The sandbox named a commit that it did not send.");
        }
        // In a partial clone, a look for a missing object would ask the remote.
        boolean partial = checkout.settings.isPartialClone();
        String missing = "--missing=" + (partial ? "allow-promisor" : "error");
        List<String> reached =
                both.list(tips, "rev-list", "--objects", "--no-object-names", missing, "--stdin", "--not", "--all");
        List<String> lacking = host.list(reached, "cat-file", "--batch-check=%(objectname)").stream()
                .filter(line -> line.endsWith(" missing"))
                .map(line -> line.substring(0, line.indexOf(' ')))
                .toList();
        Files.createDirectories(checked.resolve("pack"));
        if (lacking.isEmpty()) {
            return;
        }
        Path kept = scratch.folder().resolve("kept.pack");
        both.save(lacking, kept, "pack-objects", "--quiet", "--stdout", "--delta-base-offset", "--window=0");
        host.withVariable("GIT_OBJECT_DIRECTORY", checked.toString())
                .withObjectsOf(checkout.objects())
                .pipe(in -> Files.copy(kept, in), "index-pack", "--stdin", partial ? "--fsck-objects" : "--strict");
        List<String> trees = both.list(tips, "rev-list", "--format=%T", "--stdin", "--not", "--all").stream()
                .filter(line -> !line.startsWith("commit"))
                .toList();
        TreeMeter.check(both, trees, new HashSet<>(lacking), partial, limits);
    }

    /** Git finds a pack by its index, so that goes last. */
    void admit() throws IOException {
        Path packs = Files.createDirectories(checkout.objects().resolve("pack"));
        try (Stream<Path> listing = Files.list(checked.resolve("pack"))) {
            for (Path file : listing.sorted().toList().reversed()) {
                Files.move(file, packs.resolve(file.getFileName()), StandardCopyOption.ATOMIC_MOVE);
            }
        }
    }

    @Override
    public void close() {
        scratch.close();
    }
}
