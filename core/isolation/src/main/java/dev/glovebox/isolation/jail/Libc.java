package dev.glovebox.isolation.jail;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The functions of the C library that the JDK lacks. A call gives its result, or the negated errno. */
final class Libc {
    static final int O_RDONLY = 0;
    static final int O_WRONLY = 1;
    static final int O_RDWR = 2;
    static final int O_NONBLOCK = 0x800;
    static final int O_CLOEXEC = 0x80000;
    static final int O_PATH = 0x200000;

    static final int SIGKILL = 9;
    static final int SIGCONT = 18;
    static final int SIGSTOP = 19;

    static final int EINTR = 4;
    static final int EAGAIN = 11;

    // For syscall(), since glibc wraps these only from 2.36 on, and Ubuntu 22.04 has 2.35. arm64 has the same numbers.
    static final int SYS_PIDFD_SEND_SIGNAL = 424;
    static final int SYS_PIDFD_OPEN = 434;

    private static final int AT_FDCWD = -100;
    private static final int AT_SYMLINK_NOFOLLOW = 0x100;
    private static final int STATX_BLOCKS = 0x400;

    // Unlike struct stat, struct statx has one layout on every processor.
    private static final int STATX_SIZE = 256;
    private static final int STATX_BLOCKS_OFFSET = 48;

    private static final short SPAWN_DEFAULT_SIGNALS_AND_NEW_SESSION = 0x04 | 0x08 | 0x80;
    private static final Linker LINKER = Linker.nativeLinker();
    private static final MemoryLayout STATE = Linker.Option.captureStateLayout();
    private static final Linker.Option ERRNO = Linker.Option.captureCallState("errno");
    private static final Map<String, MemorySegment> FUNCTIONS = new ConcurrentHashMap<>();

    /** Serves every function: Linux passes six integers or pointers in registers, to a variadic function too. */
    private static final MethodHandle CALL = LINKER.downcallHandle(
            FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
            ERRNO,
            Linker.Option.firstVariadicArg(1));

    private static final MethodHandle TRANSFER = LINKER.downcallHandle(
            FunctionDescriptor.of(JAVA_LONG, JAVA_INT, ADDRESS, JAVA_LONG), ERRNO, Linker.Option.critical(true));

    private Libc() {}

    /** Calls a function whose result is an int. */
    static int call(String name, long... arguments) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment state = arena.allocate(STATE);
            int result = (int) invoke(name, state, arguments);
            return result == -1 ? -state.get(JAVA_INT, 0) : result;
        }
    }

    /** Calls {@code read} or {@code write} straight on the heap, so the descriptor must be one that never blocks. */
    static int transfer(String name, int descriptor, byte[] bytes, int offset, int length) {
        MemorySegment buffer = MemorySegment.ofArray(bytes).asSlice(offset, length);
        MemorySegment state = MemorySegment.ofArray(new int[(int) STATE.byteSize() / Integer.BYTES]);
        try {
            long result = (long) TRANSFER.invokeExact(function(name), state, descriptor, buffer, (long) length);
            return result < 0 ? -state.get(JAVA_INT, 0) : (int) result;
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    static int check(int result, String action) throws IOException {
        if (result < 0) {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment words = MemorySegment.ofAddress(invoke("strerror", arena.allocate(STATE), -result));
                throw new IOException(
                        "Cannot %s: %s".formatted(action, words.reinterpret(256).getString(0)));
            }
        }
        return result;
    }

    static int open(Path path, int flags) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            return check(call("open", text(arena, path.toString()), flags | O_CLOEXEC), "open " + path);
        }
    }

    static void close(int descriptor) {
        call("close", descriptor);
    }

    static void makeFifo(Path path) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            check(call("mkfifo", text(arena, path.toString()), 0600), "make " + path);
        }
    }

    /** The bytes that a file takes, without its holes, or 0 if it is gone. */
    static long allocated(Path path, boolean followLink) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment statx = arena.allocate(STATX_SIZE, Long.BYTES);
            int flags = followLink ? 0 : AT_SYMLINK_NOFOLLOW;
            int result = call("statx", AT_FDCWD, text(arena, path.toString()), flags, STATX_BLOCKS, statx.address());
            return result < 0 ? 0 : statx.get(JAVA_LONG, STATX_BLOCKS_OFFSET) * 512;
        }
    }

    static boolean isReadable(int descriptor) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment request = arena.allocateFrom(JAVA_INT, descriptor, Poller.READABLE);
            return call("poll", request.address(), 1, 0) > 0;
        }
    }

    /** A pipe's reading and writing end. */
    static int[] pipe() throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment ends = arena.allocate(JAVA_INT, 2);
            check(call("pipe2", ends.address(), O_CLOEXEC), "make a pipe");
            return ends.toArray(JAVA_INT);
        }
    }

    /** Collects a child that has ended, and gives its exit code as a shell would. */
    static int collect(long pid) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment word = arena.allocate(JAVA_INT);
            int collected = call("waitpid", pid, word.address(), 0);
            int status = word.get(JAVA_INT, 0);
            return collected < 0 ? 255 : (status & 0x7f) == 0 ? status >> 8 : 128 + (status & 0x7f);
        }
    }

    /** Starts a program in a session of its own, with no environment, and these descriptors alone, numbered from 0. */
    static int spawn(List<String> command, List<Integer> descriptors) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment argv = arena.allocate(JAVA_LONG, command.size() + 1L);
            for (int i = 0; i < command.size(); i++) {
                argv.setAtIndex(JAVA_LONG, i, text(arena, command.get(i)));
            }
            long attributes = arena.allocate(512, 8).address();
            call("posix_spawnattr_init", attributes);
            call("posix_spawnattr_setflags", attributes, SPAWN_DEFAULT_SIGNALS_AND_NEW_SESSION);
            call(
                    "posix_spawnattr_setsigdefault",
                    attributes,
                    arena.allocate(128, 8).fill((byte) -1).address());
            long actions = arena.allocate(128, 8).address();
            call("posix_spawn_file_actions_init", actions);
            try {
                // Two steps, because one descriptor's place may be another's source.
                int spare = Math.max(Collections.max(descriptors) + 1, descriptors.size());
                for (int i = 0; i < descriptors.size(); i++) {
                    addAction("adddup2", actions, descriptors.get(i), spare + i);
                }
                for (int i = 0; i < descriptors.size(); i++) {
                    addAction("adddup2", actions, spare + i, i);
                }
                addAction("addclosefrom_np", actions, descriptors.size(), 0);
                MemorySegment pid = arena.allocate(JAVA_INT);
                long program = argv.getAtIndex(JAVA_LONG, 0);
                long environment = arena.allocate(JAVA_LONG).address();
                int error =
                        call("posix_spawn", pid.address(), program, actions, attributes, argv.address(), environment);
                check(-error, "start " + command.getFirst());
                return pid.get(JAVA_INT, 0);
            } finally {
                call("posix_spawn_file_actions_destroy", actions);
            }
        }
    }

    private static void addAction(String name, long actions, int first, int second) throws IOException {
        check(-call("posix_spawn_file_actions_" + name, actions, first, second), "pass a descriptor");
    }

    private static long text(Arena arena, String text) {
        if (text.indexOf(0) >= 0) {
            throw new IllegalArgumentException("An argument holds a NUL character.");
        }
        return arena.allocateFrom(text).address();
    }

    private static MemorySegment function(String name) {
        return FUNCTIONS.computeIfAbsent(
                name,
                _ -> LINKER.defaultLookup()
                        .find(name)
                        .orElseThrow(
                                () -> new IllegalStateException("Glovebox needs glibc 2.34 or newer, for " + name)));
    }

    private static long invoke(String name, MemorySegment state, long... arguments) {
        long[] a = Arrays.copyOf(arguments, 6);
        MemorySegment function = function(name);
        try {
            return (long) CALL.invokeExact(function, state, a[0], a[1], a[2], a[3], a[4], a[5]);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }
}
