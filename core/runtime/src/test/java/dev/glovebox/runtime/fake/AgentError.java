package dev.glovebox.runtime.fake;

/** A refusal that the guest agent sends as an error record. */
final class AgentError extends RuntimeException {
    private static final int ABOUT_AGENT = 0;
    private static final int ABOUT_FILE = 1;
    private static final int ABOUT_PROGRAM = 3;
    private static final int ABOUT_PROCESS = 4;
    private static final int ABOUT_PORT = 5;

    private static final int ENOENT = 2;
    private static final int EISDIR = 21;
    private static final int EROFS = 30;

    private final int about;
    private final int errno;

    private AgentError(int about, int errno, String subject) {
        super(subject);
        this.about = about;
        this.errno = errno;
    }

    static AgentError failed(String why) {
        return new AgentError(ABOUT_AGENT, 0, why);
    }

    static AgentError noFile(String path) {
        return new AgentError(ABOUT_FILE, ENOENT, path);
    }

    static AgentError isDirectory(String path) {
        return new AgentError(ABOUT_FILE, EISDIR, path);
    }

    static AgentError readOnly(String path) {
        return new AgentError(ABOUT_FILE, EROFS, path);
    }

    static AgentError noProgram(String name) {
        return new AgentError(ABOUT_PROGRAM, ENOENT, name);
    }

    static AgentError noProcess(int pid) {
        return new AgentError(ABOUT_PROCESS, 0, String.valueOf(pid));
    }

    static AgentError portClosed(int port) {
        return new AgentError(ABOUT_PORT, 0, String.valueOf(port));
    }

    AgentRecord toRecord() {
        return new AgentRecord(Wire.ERROR)
                .u8(about)
                .u32(errno)
                .text(getMessage())
                .text("");
    }
}
