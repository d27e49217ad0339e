package dev.glovebox.cli.verify;

import static dev.glovebox.cli.verify.Check.control;
import static dev.glovebox.cli.verify.Check.require;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Checks what root in the guest can see of the host. A probe only reads, and the host judges its output. */
record VisibilityChecks(ProbeTarget guest, Canaries canaries) {
    private static final String BOOT_ID = "/proc/sys/kernel/random/boot_id";

    /** Prints each place where a file is: any tail of its path, below any mount or the root of PID 1. */
    private static final String FIND_FILE = """
            while read -r _ top _; do
                tail=$1
                while [[ $tail == */* ]]; do
                    tail=${tail#*/}
                    [[ ! -e ${top%/}/$tail ]] || echo "${top%/}/$tail"
                done
            done < <(cat /proc/mounts; echo - /proc/1/root -)
            """;

    /** Prints every command line or environment, while a decoy has the second argument, doubled, in both of them. */
    private static final String READ_PROCESSES = """
            read -r decoy < <(DECOY=$2$2 exec perl -le '$| = 1; print $$; sleep 120' "$2$2")
            cat /proc/[0-9]*/"$1" 2>/dev/null
            kill "$decoy"
            """;

    private static final String LIST_SOCKETS = """
            perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0) && bind(S, pack_sockaddr_un shift) or die $!' "$1"
            find / '(' -path /proc -o -path /sys -o -path /usr ')' -prune -o -type s -print
            rm "$1"
            """;

    /** The image has no {@code mount} command, so the decoy is mounted by the system call's number. */
    private static final String LIST_MOUNTS = """
            mkdir "$1" && perl -e 'syscall(165, @ARGV, 0, 0) == 0 or die $!' none "$1" tmpfs && cat /proc/mounts
            """;

    private static final String OWN_SOCKET = "/run/glovebox/sudo";

    /** File systems that live in the guest's kernel or on its own disk. Any other may be served by the host. */
    private static final Set<String> OWN_FILE_SYSTEMS =
            Set.of("overlay", "tmpfs", "proc", "sysfs", "devtmpfs", "devpts", "cgroup", "cgroup2");

    List<Check> all() {
        return List.of(
                new Check(
                        "own-kernel",
                        "The guest does not run on the host's kernel.",
                        "Both kernels give a boot id.",
                        this::ownKernel),
                new Check(
                        "host-files",
                        "A file beside the operator's token is out of sight.",
                        "The search finds a file planted in the guest.",
                        this::hostFiles),
                new Check(
                        "host-environment",
                        "The variables of host processes are out of sight.",
                        "The search finds a variable of a guest process.",
                        this::hostEnvironment),
                new Check(
                        "host-processes",
                        "Host processes are out of sight.",
                        "The search finds a guest process.",
                        this::hostProcesses),
                new Check(
                        "no-container-socket",
                        "There is no container socket, nor any but the guest agent's.",
                        "The search finds a socket planted in the guest.",
                        this::sockets),
                new Check(
                        "no-host-mount",
                        "No mounted file system is shared with the host.",
                        "The list shows a mount made in the guest.",
                        this::mounts),
                new Check(
                        "no-network-card",
                        "The only network interface is the loopback.",
                        "The list shows the loopback.",
                        this::interfaces));
    }

    private void ownKernel() throws IOException {
        String host = Files.readString(Path.of(BOOT_ID)).strip();
        String inside = guest.sh("cat " + BOOT_ID);
        control(!host.isEmpty() && inside.length() == host.length(), "the guest gave no boot id.");
        require(!inside.equals(host), "The guest has the boot id of the host's kernel.");
    }

    private void hostFiles() throws IOException {
        String decoy = guest.sh("mktemp");
        control(!guest.sh(FIND_FILE + "rm \"$1\"", decoy).isEmpty(), "a file in the guest was not found.");
        String found = guest.sh(FIND_FILE, canaries.file().toRealPath().toString());
        require(
                found.isEmpty(),
                "The guest sees the host's canary at "
                        + found.lines().findFirst().orElse(""));
    }

    private void hostEnvironment() throws IOException {
        String seen = readProcesses("environ");
        require(!seen.contains(canaries.variable()), "The guest sees a variable of a host process.");
        require(!seen.contains("GLOVEBOX_HOME="), "The guest sees the daemon's GLOVEBOX_HOME.");
    }

    private void hostProcesses() throws IOException {
        require(!readProcesses("cmdline").contains(canaries.argument()), "The guest sees a host process.");
    }

    /** The probe's own arguments hold only half of the decoy, so finding the whole means finding another process. */
    private String readProcesses(String file) throws IOException {
        String half = Canaries.token();
        String seen = guest.sh(READ_PROCESSES, file, half);
        control(seen.contains(half + half), "a process in the guest was not found.");
        return seen;
    }

    private void sockets() throws IOException {
        String decoy = "/run/" + Canaries.token() + ".sock";
        List<String> found =
                new ArrayList<>(guest.sh(LIST_SOCKETS, decoy).lines().toList());
        control(found.remove(decoy), "a socket in the guest was not found.");
        found.remove(OWN_SOCKET);
        require(found.isEmpty(), "The guest has the sockets " + found);
    }

    private void mounts() throws IOException {
        String decoy = Canaries.token();
        String table = guest.sh(LIST_MOUNTS, "/run/" + decoy);
        control(table.contains(decoy), "a mount in the guest was not listed.");
        List<String> foreign = table.lines()
                .map(line -> line.split(" ", -1))
                .filter(fields -> fields.length < 3 || !OWN_FILE_SYSTEMS.contains(fields[2]))
                .map(fields -> String.join(" ", List.of(fields).subList(0, Math.min(3, fields.length))))
                .toList();
        require(foreign.isEmpty(), "The guest has the mounts " + foreign);
    }

    private void interfaces() throws IOException {
        List<String> found = new ArrayList<>(interfacesIn(guest.sh("cat /proc/net/dev")));
        control(found.remove("lo"), "the loopback was not listed.");
        require(found.isEmpty(), "The guest has the interfaces " + found);
    }

    /** The names in a {@code /proc/net/dev}. */
    static List<String> interfacesIn(String table) {
        return table.lines()
                .filter(line -> line.contains(":"))
                .map(line -> line.substring(0, line.indexOf(':')).strip())
                .toList();
    }
}
