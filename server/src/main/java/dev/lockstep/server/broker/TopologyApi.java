package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;

import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.RaftGroup;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Where things are, for clients that send every call to the right node themselves. */
public final class TopologyApi {
  private record Index(ClusterMetadata metadata, Map<String, String> namesById) {}

  private final Dispatcher calls;
  private final Routing routing;
  private final MetadataCache metadataCache;
  private final CoordinatorService coordinators;
  private volatile @Nullable Index index;

  TopologyApi(Dispatcher calls, Cluster cluster, CoordinatorService coordinators) {
    this.calls = calls;
    this.coordinators = coordinators;
    routing = cluster.routing();
    metadataCache = cluster.metadataCache();
  }

  /** Whether every node can store what Kafka's clients write. */
  public boolean supportsKafka() {
    return routing.allKnow(CommandLevels.V3);
  }

  /** Every caller may know it. Of a name's incarnations, the one that is up counts. */
  public Topology nodes() {
    var members = new TreeMap<String, Member>();
    for (String id : metadataCache.current().members().keySet()) {
      if (routing.isUp(id) || !members.containsKey(MemberIds.nameOf(id))) {
        members.put(MemberIds.nameOf(id), routing.member(id));
      }
    }
    Map<String, Integer> numbers = Topology.numbersOf(members.keySet());
    var nodes = new TreeMap<String, Topology.Node>();
    numbers.forEach(
        (name, number) -> {
          Member member = Objects.requireNonNull(members.get(name));
          nodes.put(
              name,
              new Topology.Node(
                  name,
                  number,
                  member.getRack(),
                  member.getKafkaAddressesList(),
                  routing.isUp(MemberIds.of(member))));
        });
    return new Topology(
        metadataCache.clusterId(),
        nodes,
        MemberIds.nameOf(routing.self()),
        leaderOf(metadataCache),
        routing.hasQuorumUp(metadataCache));
  }

  /** The topics that the caller may know of, from this node's metadata. */
  public List<String> topicNames(Session session) {
    return metadataCache.current().topics().keySet().stream()
        .filter(
            name ->
                !TopicChecks.isInternal(name)
                    && session.caller().mayDescribe(RESOURCE_KIND_TOPIC, name))
        .toList();
  }

  /**
   * For a request that names a topic by its id alone. The call that follows checks the caller's
   * rights.
   */
  @SuppressWarnings("ReferenceEquality") // The metadata is a new object after each change.
  public Optional<String> nameOf(String topicId) {
    ClusterMetadata metadata = metadataCache.current();
    Index known = index;
    if (known == null || known.metadata() != metadata) {
      known =
          new Index(
              metadata,
              metadata.topics().values().stream()
                  .filter(topic -> !TopicChecks.isInternal(topic.getName()))
                  .collect(Collectors.toMap(TopicRecord::getId, TopicRecord::getName)));
      index = known;
    }
    return Optional.ofNullable(known.namesById().get(topicId));
  }

  /** Throws {@link ApiException} unless a topic can have the name. */
  public static void checkTopicName(String name) {
    TopicChecks.validName(name);
  }

  /** The node that leads the coordinator of a group or a transactional id. */
  public CompletableFuture<String> coordinatorOf(Session session, ResourceKind kind, String name) {
    return calls.read(
        session,
        Permission.toDescribe(kind, name),
        () ->
            coordinators
                .locator()
                .findOrCreate(name)
                .thenApply(found -> leaderOf(found).orElseThrow(() -> routing.notLeader(found))));
  }

  /**
   * Why a call with that right would refuse each partition, so that a listener can leave those out
   * of it.
   */
  public CompletableFuture<Map<Position, ApiException>> refusals(
      Session session, Right right, List<Position> partitions) {
    return calls.read(
        session,
        Permission.ANY_RULE,
        () -> {
          Map<Position, ApiException> first = refusals(session.caller(), right, partitions);
          first.values().forEach(session::auditIfDenied);
          return first.values().stream()
                  .allMatch(refusal -> refusal.reason() == REASON_PERMISSION_DENIED)
              ? CompletableFuture.completedFuture(first)
              : metadataCache
                  .catchUp()
                  .thenApply(caughtUp -> refusals(session.caller(), right, partitions));
        });
  }

  private Map<Position, ApiException> refusals(
      Caller caller, Right right, List<Position> partitions) {
    var refusals = new HashMap<Position, ApiException>();
    for (Position partition : partitions) {
      try {
        caller.require(right, RESOURCE_KIND_TOPIC, partition.getTopic());
        TopicChecks.notInternal(
            PartitionReader.partitionOf(partition, metadataCache.current()).topic());
      } catch (ApiException refusal) {
        refusals.put(partition, refusal);
      }
    }
    return refusals;
  }

  private Optional<String> leaderOf(RaftGroup group) {
    return routing.leaderOf(group).map(leader -> MemberIds.nameOf(leader.member()));
  }
}
