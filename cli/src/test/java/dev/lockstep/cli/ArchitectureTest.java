package dev.lockstep.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaPackage;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.regex.Pattern;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

/** The shape of the whole code base. It lives here because this module sees all the others. */
class ArchitectureTest {
  static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("dev.lockstep");

  private static final Pattern CLOCK_OR_CHANCE =
      Pattern.compile(
          String.join(
              "|",
              "java\\.lang\\.System\\.(currentTimeMillis|nanoTime)",
              "java\\.time\\.(\\w+\\.now|Clock\\.|InstantSource\\.)",
              "java\\.util\\.Date\\.<init>\\(\\)",
              "com\\.google\\.common\\.base\\.(Stopwatch|Ticker)",
              "java\\.lang\\.(Strict)?Math\\.random",
              "java\\.util\\.(UUID\\.randomUUID|Collections\\.shuffle|random\\.)",
              "java\\.[\\w.]*Random\\."));

  @Test
  void modulesDependOneWay() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .layer("statemachine")
        .definedBy("dev.lockstep.statemachine..")
        .layer("server")
        .definedBy("dev.lockstep.server..")
        .layer("client")
        .definedBy("dev.lockstep.client..")
        .layer("cli")
        .definedBy("dev.lockstep.cli..")
        .layer("proto")
        .definedBy("dev.lockstep.api..", "dev.lockstep.wire..", "dev.lockstep.internal..")
        .ensureAllClassesAreContainedInArchitecture()
        .whereLayer("cli")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("server")
        .mayOnlyBeAccessedByLayers("cli")
        .whereLayer("client")
        .mayOnlyBeAccessedByLayers("cli")
        .whereLayer("statemachine")
        .mayOnlyBeAccessedByLayers("server")
        .check(CLASSES);
  }

  @Test
  void packagesAreFreeOfCycles() {
    slices().matching("dev.lockstep.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void theClientNeedsNeitherRaftNorStorage() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.lockstep.client..", "dev.lockstep.wire..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.ratis..", "org.rocksdb..", "dev.lockstep.internal..")
        .check(CLASSES);
  }

  @Test
  void onlyTheCommandChoosesALoggingBackend() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.lockstep.cli.logging")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("ch.qos.logback..", "org.apache.logging..", "org.slf4j.simple..")
        .check(CLASSES);
  }

  @Test
  void theStateMachineReadsNoClockAndNoRandomSource() {
    noClasses()
        .that()
        .resideInAPackage("dev.lockstep.statemachine..")
        .should()
        .accessTargetWhere(
            DescribedPredicate.<JavaAccess<?>>describe(
                "it is a clock or a random source",
                access -> CLOCK_OR_CHANCE.matcher(access.getTarget().getFullName()).lookingAt()))
        .check(CLASSES);
  }

  @Test
  void packagesAreNamedForWhatTheyHold() {
    noClasses()
        .should()
        .resideInAnyPackage("..util..", "..utils..", "..impl..", "..manager..")
        .check(CLASSES);
  }

  @Test
  void everyHandWrittenPackageIsNullMarked() {
    var packages =
        CLASSES.stream()
            .filter(
                JavaClass.Predicates.resideOutsideOfPackages(
                    "dev.lockstep.api..", "dev.lockstep.internal.."))
            .map(JavaClass::getPackage)
            .distinct();

    assertThat(packages)
        .isNotEmpty()
        .filteredOn(found -> !found.isAnnotatedWith(NullMarked.class))
        .extracting(JavaPackage::getName)
        .isEmpty();
  }
}
