package dev.glovebox.isolation.gvisor;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.Errors;
import dev.glovebox.isolation.MachineSpec;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Puts what runsc says into a sentence. Its own words, which often hold a stack trace, go to the log. */
final class RunscErrors {
    private static final Logger LOG = LoggerFactory.getLogger(RunscErrors.class);
    private static final Pattern TRACE = Pattern.compile("goroutine \\d+ |runtime stack:|\\.go:\\d+|\\(\\{?0x");
    private static final Pattern PREAMBLE =
            Pattern.compile("^(Cannot run \\S+ in its jail: )?(.*?container \"machine\": )?(encoding error: )?");
    private static final Pattern DELETED = Pattern.compile("gofer\\.dentry\\(\"(.*)\"\\)\\.beforeSave");
    private static final int LONGEST = 400;

    private RunscErrors() {}

    static GloveboxException ofSave(GloveboxException failure) {
        String cause = cause(String.valueOf(failure.getMessage()));
        Matcher deleted = DELETED.matcher(cause);
        if (deleted.find()) {
            return Errors.conflict(
                    "The sandbox runs on unsaved: a process holds '%s' of a volume open or mapped, and gVisor cannot save a deleted file of a volume. End that process, and try again."
                            .formatted(deleted.group(1)));
        }
        return new GloveboxException(failure.code(), "gVisor could not save the sandbox: %s.".formatted(cause));
    }

    static GloveboxException ofStart(String words) {
        return failure(ErrorCode.ENGINE_FAILED, "start", cause(words));
    }

    static GloveboxException ofRestore(MachineSpec spec, Path capture, String words) {
        String cause = cause(words);
        if (cause.endsWith("no such file or directory") && !spec.mounts().isEmpty()) {
            return new GloveboxException(
                    ErrorCode.SNAPSHOT_INCOMPATIBLE,
                    "The saved processes cannot go on, since they had %s open, which has been removed from its volume. Put it back, or leave the processes behind with --files-only."
                            .formatted(SavedVolumes.missingFile(spec, capture).orElse("a file")));
        }
        return failure(ErrorCode.SNAPSHOT_DAMAGED, "restore the snapshot", cause);
    }

    /** The words up to any stack trace, on one line. */
    static String gist(String words) {
        if (TRACE.matcher(words).find()) {
            LOG.warn("runsc said: {}", words);
        }
        return words.lines()
                .takeWhile(line -> !TRACE.matcher(line).find())
                .collect(Collectors.joining(" "))
                .strip();
    }

    private static String cause(String words) {
        String cause = PREAMBLE.matcher(gist(words)).replaceFirst("").replaceFirst("[.:]$", "");
        return cause.isEmpty() ? "see the daemon's log" : cause.substring(0, Math.min(cause.length(), LONGEST));
    }

    private static GloveboxException failure(ErrorCode code, String action, String cause) {
        return new GloveboxException(
                cause.contains("no space left on device") ? ErrorCode.DISK_FULL : code,
                "gVisor could not %s: %s.".formatted(action, cause));
    }
}
