package dev.glovebox.isolation.assets;

import dev.glovebox.api.Isolation;
import dev.glovebox.isolation.jail.HostCpu;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Pattern;

/** What can be told about a level from the host alone, before any engine is fetched. */
final class HostRequirements {
    private static final Path KVM = Path.of("/dev/kvm");
    private static final Pattern VIRTUALIZATION = Pattern.compile("\\b(vmx|svm)\\b");

    private HostRequirements() {}

    static Optional<String> obstacle(Isolation level) {
        String system = System.getProperty("os.name") + " on " + System.getProperty("os.arch");
        if (!system.equals("Linux on amd64")) {
            return Optional.of("Sandboxes need Linux on amd64, and this is %s. Set GLOVEBOX_URL to a daemon elsewhere."
                    .formatted(system));
        }
        if (level != Isolation.MICROVM) {
            return Optional.empty();
        }
        if (HostCpu.find("flags").filter(VIRTUALIZATION.asPredicate()).isEmpty()) {
            return Optional.of("The CPU offers no hardware virtualization (neither vmx nor svm), so KVM cannot boot a"
                    + " guest. Turn it on in the firmware, or turn on nested virtualization for this machine.");
        }
        if (!Files.exists(KVM)) {
            return Optional.of("/dev/kvm is missing. Run: sudo modprobe kvm_intel || sudo modprobe kvm_amd");
        }
        if (!Files.isReadable(KVM) || !Files.isWritable(KVM)) {
            return Optional.of("You may not open /dev/kvm. Run this, then log in again: sudo usermod -aG kvm "
                    + System.getProperty("user.name"));
        }
        return Optional.empty();
    }
}
