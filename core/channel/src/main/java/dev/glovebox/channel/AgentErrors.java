package dev.glovebox.channel;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import java.nio.charset.StandardCharsets;

/** Turns the agent's error records into errors for people. The agent's text is never trusted. */
final class AgentErrors {
    private static final int LONGEST = 1024;

    // What the error is about.
    private static final int FILE = 1;
    private static final int USER = 2;
    private static final int PROGRAM = 3;
    private static final int PROCESS = 4;
    private static final int PORT = 5;
    private static final int WORKDIR = 6;
    private static final int DELETED_FILE = 7;
    private static final int TAKEOVER = 8;

    private static final int EPERM = 1;
    private static final int ENOENT = 2;
    private static final int E2BIG = 7;
    private static final int EAGAIN = 11;
    private static final int ENOMEM = 12;
    private static final int EACCES = 13;
    private static final int EEXIST = 17;
    private static final int ENOTDIR = 20;
    private static final int EISDIR = 21;
    private static final int EMFILE = 24;
    private static final int ENOSPC = 28;
    private static final int EROFS = 30;
    private static final int ENAMETOOLONG = 36;
    private static final int ENOTEMPTY = 39;
    private static final int ESTALE = 116;
    private static final int EDQUOT = 122;

    private AgentErrors() {}

    static GloveboxException read(AgentReply reply) {
        int about = reply.u8();
        int errno = reply.u32();
        String subject = shown(reply.text());
        String cause = shown(reply.text());
        if (errno == EAGAIN || errno == ENOMEM || errno == EMFILE) {
            return Errors.overQuota(
                    "The sandbox has run out of memory, or of its 1024 processes or commands (%s). Kill some of its commands, and try again."
                            .formatted(subject));
        }
        return switch (about) {
            case FILE -> file(errno, subject, cause);
            case PROGRAM -> program(errno, subject, cause);
            case USER ->
                error(
                        ErrorCode.UNKNOWN_USER,
                        "The sandbox has no user or group '%s'. Add it there, or give a number.".formatted(subject));
            case PROCESS ->
                error(
                        ErrorCode.PROCESS_NOT_FOUND,
                        "The sandbox has no command with pid %s. List its commands to see those it has."
                                .formatted(subject));
            case PORT ->
                error(
                        ErrorCode.PORT_CLOSED,
                        "Nothing in the sandbox listens on port %s. Start the server first.".formatted(subject));
            case WORKDIR ->
                error(
                        file(errno, subject, cause).code(),
                        "The working directory '%s' cannot be entered: %s. Make it, or pick another."
                                .formatted(subject, cause));
            case TAKEOVER ->
                Errors.conflict("Another reader has taken over this command's terminal. Attach again to take it back.");
            case DELETED_FILE ->
                Errors.conflict(
                        "The sandbox runs on unsaved: %s open, and gVisor cannot save a deleted file of a volume. Close it or end that process, and try again."
                                .formatted(subject));
            default ->
                Errors.guestFailed(
                        "The sandbox's agent failed: %s%s.".formatted(subject, errno == 0 ? "" : ": " + cause));
        };
    }

    static GloveboxException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return Errors.internal(cause, "The wait for the sandbox was interrupted.");
    }

    static String shown(String text) {
        return SafeText.line(text.length() > LONGEST ? text.substring(0, LONGEST) + "..." : text);
    }

    private static GloveboxException file(int errno, String path, String cause) {
        return switch (errno) {
            case ENOENT ->
                error(ErrorCode.FILE_NOT_FOUND, "'%s' does not exist in the sandbox. Check the path.".formatted(path));
            case EISDIR -> error(ErrorCode.IS_A_DIRECTORY, "'%s' is a directory. Name a file in it.".formatted(path));
            case ENOTDIR ->
                error(
                        ErrorCode.NOT_A_DIRECTORY,
                        "'%s', or a part of that path, is not a directory. Check the path.".formatted(path));
            case EPERM, EACCES ->
                error(
                        ErrorCode.FILE_PERMISSION_DENIED,
                        "Permission denied for '%s'. Act as another user, such as root.".formatted(path));
            case EROFS ->
                error(
                        ErrorCode.FILE_PERMISSION_DENIED,
                        "'%s' is on a read-only file system. Write somewhere else.".formatted(path));
            case ENOSPC, EDQUOT ->
                error(
                        ErrorCode.DISK_FULL,
                        "There is no room at '%s', so nothing was written: the volume at that path, or else the sandbox's disk, is full or has too many files. Remove files, or use a larger volume or disk. On gVisor, more memory allows more files. Replacing a file takes room for both versions."
                                .formatted(path));
            case EEXIST, ENOTEMPTY ->
                error(ErrorCode.ALREADY_EXISTS, "'%s' exists already. Remove it first.".formatted(path));
            case ESTALE -> Errors.conflict("'%s' changed too fast to be read. Try again.".formatted(path));
            default -> Errors.invalid("'%s' cannot be used: %s.".formatted(path, cause));
        };
    }

    private static GloveboxException program(int errno, String name, String cause) {
        // gVisor says ENAMETOOLONG where Linux says E2BIG. A name of up to 255 bytes cannot be the cause.
        boolean arguments = errno == ENAMETOOLONG && name.getBytes(StandardCharsets.UTF_8).length <= 255;
        return switch (arguments ? E2BIG : errno) {
            case ENOENT, ENOTDIR ->
                error(
                        ErrorCode.COMMAND_NOT_FOUND,
                        "'%s' was not found in the sandbox. Check the name, or install it.".formatted(name));
            case E2BIG ->
                Errors.tooLarge(
                        "The arguments and variables of '%s' are more than the sandbox's kernel takes: 128KiB each, 2MiB in all. Pass them on stdin or in a file."
                                .formatted(name));
            default ->
                error(
                        ErrorCode.COMMAND_NOT_EXECUTABLE,
                        "'%s' cannot be run: %s. Check that it is an executable file.".formatted(name, cause));
        };
    }

    private static GloveboxException error(ErrorCode code, String message) {
        return new GloveboxException(code, message);
    }
}
