package dev.glovebox.tests;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static dev.glovebox.tests.ArchitectureTest.PRODUCT;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Keeps the packages inside each module easy to find one's way in. */
@Tag("quick")
class PackageLayoutTest {
    private static final int MOST_FILES = 25;

    /** Other projects compile against these, so their classes can be neither moved nor renamed. */
    private static final Set<String> SDK = Set.of("dev.glovebox.api", "dev.glovebox.client");

    private static final List<JavaClass> CLASSES = PRODUCT.stream()
            .filter(it -> it.isTopLevelClass() && !it.getSimpleName().equals("package-info"))
            .filter(it -> !it.getPackageName().startsWith("dev.glovebox.examples"))
            .toList();

    @Test
    void packagesFormNoCycle() {
        slices().matching("dev.glovebox.(**)").should().beFreeOfCycles().check(PRODUCT);
    }

    @Test
    void onlyTheRuntimeUsesItsInternalPackages() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.glovebox.runtime..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("dev.glovebox..internal..")
                .check(PRODUCT);
    }

    /** These services are records, so their collaborators have accessors that would make one a service locator. */
    @Test
    void noServiceIsReachedThroughAnother() {
        noClasses()
                .should()
                .callMethodWhere(describe("is an accessor of one of the runtime's services", call -> {
                    JavaClass owner = call.getTargetOwner();
                    return owner.getName()
                                    .matches(
                                            "dev\\.glovebox\\.runtime\\.internal\\.(sandbox|timer)\\.\\w+(Service|Creator|Task)")
                            && owner.tryGetField(call.getName()).isPresent();
                }))
                .check(PRODUCT);
    }

    @Test
    void everyPackageHasAPackageInfo() {
        assertThat(CLASSES.stream().map(JavaClass::getPackageName).distinct())
                .isNotEmpty()
                .filteredOn(name -> !PRODUCT.contain(name + ".package-info"))
                .as("packages with no package-info.java to say what their job is")
                .isEmpty();
    }

    @Test
    void noPackageIsAHeap() {
        assertThat(CLASSES.stream()
                        .collect(groupingBy(JavaClass::getPackageName, counting()))
                        .entrySet())
                .filteredOn(files -> files.getValue() > MOST_FILES && !SDK.contains(files.getKey()))
                .as("packages of more than %d files, which should be split by job", MOST_FILES)
                .isEmpty();
    }

    /** The client's classes are left out, since they are named after what they call in the daemon. */
    @Test
    void aNameStandsForOneClass() {
        assertThat(CLASSES.stream()
                        .filter(it -> !it.getPackageName().equals("dev.glovebox.client"))
                        .collect(groupingBy(JavaClass::getSimpleName))
                        .values())
                .filteredOn(namesakes -> namesakes.size() > 1)
                .isEmpty();
    }
}
