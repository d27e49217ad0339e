package dev.glovebox.policy.request;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * A request of git's HTTP protocol.
 *
 * @param repository the segments of its path, without {@code .git}
 */
public record GitRequest(List<String> repository, Step step) {
    /** What follows a repository's path. The dumb protocol's HEAD is left out, since web pages end in that too. */
    public static final Pattern ADDRESS = Pattern.compile(
            "info/refs|git-(?:upload-pack|upload-archive|receive-pack)|objects/"
                    + "(?:info/(?:packs|(?:http-)?alternates)|[0-9a-f]{2}/[0-9a-f]{38,62}|pack/pack-[0-9a-f]+\\.(?:pack|idx))");

    private static final int MOST_ADDRESS_SEGMENTS = 3;

    /** Which part of the protocol it is. */
    public enum Step {
        FETCH,
        /** The list of refs that comes before a push. */
        BEFORE_PUSH,
        PUSH,
        /** An address of the protocol, used in a way that git does not. */
        MALFORMED
    }

    public static Optional<GitRequest> of(Request request, PathDecoding decoding) {
        List<String> path = request.target().segments(decoding);
        for (int at = path.size() - 1; at >= Math.max(0, path.size() - MOST_ADDRESS_SEGMENTS); at--) {
            if (path.get(at).contains("/")) {
                break;
            } else if (ADDRESS.matcher(String.join("/", path.subList(at, path.size())))
                    .matches()) {
                return Optional.of(new GitRequest(repository(path.subList(0, at)), step(request, path.getLast())));
            }
        }
        return Optional.empty();
    }

    /** Git's server takes app, app.git and app/.git for one repository. */
    private static List<String> repository(List<String> path) {
        List<String> names = new ArrayList<>(path);
        if (!names.isEmpty() && names.getLast().equals(".git")) {
            names.removeLast();
        }
        if (!names.isEmpty()) {
            names.add(names.removeLast().replaceFirst("\\.git$", ""));
        }
        return names;
    }

    private static Step step(Request request, String last) {
        String query = request.target().query();
        boolean plainPost = request.method().equals("POST")
                && query == null
                && !request.isUpgrade()
                && request.overrides().isEmpty();
        if (last.equals("git-receive-pack")) {
            return plainPost ? Step.PUSH : Step.MALFORMED;
        }
        if (last.equals("git-upload-archive")) {
            return plainPost ? Step.FETCH : Step.MALFORMED;
        }
        if (!request.isRead()) {
            return Step.MALFORMED;
        }
        return query == null || query.equals("service=git-upload-pack")
                ? Step.FETCH
                : query.equals("service=git-receive-pack") ? Step.BEFORE_PUSH : Step.MALFORMED;
    }

    public static boolean isPush(Request request, PathDecoding decoding) {
        return of(request, decoding).filter(git -> git.step == Step.PUSH).isPresent();
    }
}
