package dev.lockstep.client;

import static com.tngtech.archunit.core.domain.JavaModifier.PROTECTED;
import static com.tngtech.archunit.core.domain.JavaModifier.PUBLIC;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** Finds what an application would meet as a {@link LinkageError}, on paths that no test takes. */
@EnabledIfSystemProperty(
    named = "grpc.runtime",
    matches = ".+",
    disabledReason = "Only on the oldest gRPC")
class LinkageTest {
  @Test
  void allThatTheClientUsesIsInTheOldestGrpcAndItsGuava() {
    List<JavaAccess<?>> uses =
        new ClassFileImporter()
                .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
                .importPackages("dev.lockstep.client", "dev.lockstep.wire")
                .stream()
                .flatMap(type -> type.getAccessesFromSelf().stream())
                .filter(
                    use -> use.getTargetOwner().getName().matches("(com\\.google|io\\.grpc)\\..*"))
                .toList();

    assertThat(uses)
        .isNotEmpty()
        .filteredOn(use -> use.getTarget().resolveMember().filter(LinkageTest::isVisible).isEmpty())
        .map(JavaAccess::getDescription)
        .isEmpty();
    // In that Guava, these return types do not extend Java's, which the verifier does not notice.
    assertThat(uses)
        .filteredOn(
            use ->
                use.getTargetOwner()
                    .getName()
                    .matches(".*\\.base\\.(Suppliers|Functions|Predicates)"))
        .map(use -> use.getOriginOwner().getSimpleName())
        .as("Pass on a method reference, and then list the class here")
        .containsOnly("PartitionWriter");
  }

  private static boolean isVisible(JavaMember member) {
    return member.getModifiers().contains(PUBLIC) || member.getModifiers().contains(PROTECTED);
  }
}
