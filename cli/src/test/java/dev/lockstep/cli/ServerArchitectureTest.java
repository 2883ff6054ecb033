package dev.lockstep.cli;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClasses;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The layers of the server, as docs/architecture.md draws them. */
class ServerArchitectureTest {
  private static final JavaClasses CLASSES = ArchitectureTest.CLASSES;
  private static final String SERVER = "dev.lockstep.server..";

  /** From the top down. */
  private static final List<String> LAYERS =
      List.of(
          "node",
          "listener",
          "broker",
          "security",
          "coordinator",
          "membership",
          "replica",
          "cluster",
          "consensus",
          "transport",
          "storage",
          "runtime");

  @Test
  void everyClassIsInALayer() {
    classes()
        .that()
        .resideInAPackage(SERVER)
        .should()
        .resideInAnyPackage(packagesOf(LAYERS))
        .check(CLASSES);
  }

  @Test
  void aLayerUsesOnlyThoseBelowIt() {
    for (int layer = 1; layer < LAYERS.size(); layer++) {
      noClasses()
          .that()
          .resideInAPackage(packageOf(LAYERS.get(layer)))
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(packagesOf(LAYERS.subList(0, layer)))
          .check(CLASSES);
    }
  }

  @Test
  void aListenerReachesNothingPastTheBroker() {
    var allowed = packagesOf(List.of("listener", "broker", "security", "runtime"));
    noClasses()
        .that()
        .resideInAPackage(packageOf("listener"))
        .should()
        .dependOnClassesThat(
            resideInAnyPackage(SERVER, "dev.lockstep.statemachine..")
                .and(DescribedPredicate.not(resideInAnyPackage(allowed))))
        .check(CLASSES);
  }

  @Test
  void onlyItsListenerKnowsGrpc() {
    noClasses()
        .that()
        .resideInAnyPackage(SERVER, "dev.lockstep.statemachine..")
        .and()
        .resideOutsideOfPackage(packageOf("listener.grpc"))
        .should()
        .dependOnClassesThat(
            resideInAPackage("io.grpc..")
                .or(
                    DescribedPredicate.describe(
                        "wrap gRPC",
                        type -> type.getName().matches("dev\\.lockstep\\.(api|wire)\\..*Grpc.*"))))
        .check(CLASSES);
  }

  @Test
  void onlyItsListenerKnowsKafka() {
    noClasses()
        .that()
        .resideOutsideOfPackage(packageOf("listener.kafka"))
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.kafka..", "io.netty..")
        .check(CLASSES);
  }

  @Test
  void onePackageKnowsRatis() {
    noClasses()
        .that()
        .resideOutsideOfPackage(packageOf("consensus.ratis"))
        .should()
        .dependOnClassesThat()
        .resideInAPackage("org.apache.ratis..")
        .check(CLASSES);
  }

  @Test
  void onlyTheWiringKnowsThatPackage() {
    noClasses()
        .that()
        .resideOutsideOfPackages(packageOf("consensus.ratis"), "dev.lockstep.server.node")
        .should()
        .dependOnClassesThat()
        .resideInAPackage(packageOf("consensus.ratis"))
        .check(CLASSES);
  }

  @Test
  void aDataPartitionCarriesNoCoordinator() {
    noClasses()
        .that()
        .resideInAPackage("dev.lockstep.statemachine.partition..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "dev.lockstep.statemachine.coordinator..", "dev.lockstep.statemachine.groups..")
        .check(CLASSES);
  }

  @Test
  void nothingContinuesOnTheTimerThreadOfTheJvm() {
    noClasses()
        .that()
        .resideInAPackage(SERVER)
        .should()
        .accessTargetWhere(
            DescribedPredicate.<JavaAccess<?>>describe(
                "it is a timeout of CompletableFuture, and not of Scheduler",
                access ->
                    access
                        .getTarget()
                        .getFullName()
                        .matches(".*CompletableFuture\\.(orTimeout|completeOnTimeout)\\(.*")))
        .check(CLASSES);
  }

  private static String packageOf(String layer) {
    return "dev.lockstep.server." + layer + "..";
  }

  private static String[] packagesOf(List<String> layers) {
    return layers.stream().map(ServerArchitectureTest::packageOf).toArray(String[]::new);
  }
}
