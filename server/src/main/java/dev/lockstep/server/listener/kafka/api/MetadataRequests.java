package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;
import static dev.lockstep.api.v1.Right.RIGHT_CREATE;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Strings;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Lists;
import com.google.common.net.HostAndPort;
import com.google.common.primitives.Ints;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.PartitionRoute;
import dev.lockstep.api.v1.TopicRoute;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.Topology;
import dev.lockstep.server.broker.TopologyApi;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.FindCoordinatorResponseData.Coordinator;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataRequestData.MetadataRequestTopic;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseBroker;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseTopic;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FindCoordinatorRequest;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Metadata and FindCoordinator: which node a client is to go to. */
record MetadataRequests(Broker broker, boolean autoCreateTopics) {
  private static final Logger LOG = LoggerFactory.getLogger(MetadataRequests.class);
  private static final TokenBucket WARNINGS = new TokenBucket(1, Duration.ofMinutes(1));

  /** Of one request. A client asks again for the rest. */
  private static final int MAX_CREATIONS = 16;

  CompletableFuture<MetadataResponseData> metadata(Call<MetadataRequestData> call) {
    MetadataRequestData request = call.request();
    var response = new MetadataResponseData();
    boolean wantsAll =
        request.topics() == null || (request.topics().isEmpty() && call.version() == 0);
    List<String> names =
        wantsAll ? broker.topology().topicNames(call.session()) : namesIn(call, response);
    boolean creates = autoCreateTopics && request.allowAutoTopicCreation() && !wantsAll;
    return (creates ? createMissing(call, names) : completedFuture(true))
        .thenCompose(
            created ->
                Futures.all(
                    Lists.partition(names, Limits.MAX_TOPICS_PER_ROUTE_REQUEST).stream()
                        .map(some -> broker.routes().of(call.session(), some))
                        .toList()))
        .thenApplyAsync(
            routes -> {
              Topology topology = broker.topology().nodes();
              routes.stream()
                  .flatMap(some -> some.getTopicsList().stream())
                  .filter(route -> !wantsAll || !route.hasError())
                  .forEach(
                      route -> response.topics().add(describe(route, topology, call, creates)));
              if (request.includeClusterAuthorizedOperations()) {
                response.setClusterAuthorizedOperations(
                    AuthorizedOperations.onCluster(call.session().caller()));
              }
              return addNodes(response, topology, call.client());
            },
            call.session().quota().threads());
  }

  /** The topics that can be looked up. The others are answered here. */
  private List<String> namesIn(Call<MetadataRequestData> call, MetadataResponseData response) {
    var names = new LinkedHashSet<String>();
    for (MetadataRequestTopic topic : ImmutableSet.copyOf(call.request().topics())) {
      boolean byId = !topic.topicId().equals(Uuid.ZERO_UUID) || topic.name() == null;
      Optional<String> name =
          byId
              ? broker.topology().nameOf(TopicIds.fromKafka(topic.topicId()))
              : Optional.of(topic.name());
      Errors error =
          name.map(known -> errorOfName(known, call.session())).orElse(Errors.UNKNOWN_TOPIC_ID);
      if (error == Errors.NONE) {
        names.add(name.orElseThrow());
      } else if (byId && call.version() < 12) {
        throw Errors.INVALID_REQUEST.exception(
            "A topic can be named by its id from version 12 on.");
      } else {
        response
            .topics()
            .add(
                new MetadataResponseTopic()
                    .setName(byId ? null : topic.name())
                    .setTopicId(topic.topicId())
                    .setErrorCode(error.code()));
      }
    }
    return List.copyOf(names);
  }

  private static Errors errorOfName(String name, Session session) {
    Errors denied = KafkaErrors.ofDescribing(name, session);
    if (denied != Errors.NONE) {
      return denied;
    }
    try {
      TopologyApi.checkTopicName(name);
      return Errors.NONE;
    } catch (ApiException invalid) {
      return Errors.INVALID_TOPIC_EXCEPTION;
    }
  }

  /** Whatever comes of it, the look-up that follows tells the client how things stand. */
  private CompletableFuture<?> createMissing(Call<MetadataRequestData> call, List<String> names) {
    Set<String> known = Set.copyOf(broker.topology().topicNames(call.session()));
    return Futures.all(
        names.stream()
            .filter(name -> !known.contains(name) && mayCreate(call, name))
            .limit(MAX_CREATIONS)
            .map(name -> CreateTopicRequest.newBuilder().setName(name).build())
            .map(
                create ->
                    broker
                        .topics()
                        .create(call.session(), create, call.relay(create))
                        .handle((created, failure) -> true))
            .toList());
  }

  private static boolean mayCreate(Call<?> call, String name) {
    return call.session().caller().may(RIGHT_CREATE, RESOURCE_KIND_TOPIC, name);
  }

  private static MetadataResponseTopic describe(
      TopicRoute route, Topology topology, Call<MetadataRequestData> call, boolean creates) {
    var topic = new MetadataResponseTopic().setName(route.getTopic());
    if (route.hasError()) {
      boolean unsure =
          route.getError().getRetriable() || (creates && mayCreate(call, route.getTopic()));
      return topic.setErrorCode(
          (unsure
                  ? Errors.LEADER_NOT_AVAILABLE
                  : KafkaErrors.of(new ApiException(route.getError()), Scope.PARTITION))
              .code());
    }
    for (PartitionRoute partition : route.getPartitionsList()) {
      topic
          .partitions()
          .add(
              describe(partition, topology, call.client())
                  .setPartitionIndex(topic.partitions().size()));
    }
    if (call.request().includeTopicAuthorizedOperations()) {
      topic.setTopicAuthorizedOperations(
          AuthorizedOperations.onTopic(call.session().caller(), route.getTopic()));
    }
    return topic.setTopicId(TopicIds.toKafka(route.getTopicId()));
  }

  /** Raft has no ISR. The replicas whose nodes are up stand in for it. */
  private static MetadataResponsePartition describe(
      PartitionRoute route, Topology topology, Client client) {
    var partition =
        new MetadataResponsePartition()
            .setLeaderId(-1)
            .setErrorCode(Errors.LEADER_NOT_AVAILABLE.code());
    for (String name : route.getReplicasList()) {
      Topology.Node node = topology.nodes().get(name);
      if (node != null) {
        partition.replicaNodes().add(node.number());
        (node.up() ? partition.isrNodes() : partition.offlineReplicas()).add(node.number());
      }
    }
    reachable(route.getLeader(), topology, client)
        .ifPresent(
            leader ->
                partition
                    .setLeaderId(leader.number())
                    .setLeaderEpoch(Ints.saturatedCast(route.getTerm()))
                    .setErrorCode(Errors.NONE.code()));
    return partition;
  }

  private static Optional<Topology.Node> reachable(String name, Topology topology, Client client) {
    Optional<Topology.Node> node =
        Optional.ofNullable(topology.nodes().get(name)).filter(Topology.Node::up);
    if (node.isPresent() && client.addressOf(node.get()).isEmpty()) {
      if (WARNINGS.tryTake()) {
        LOG.warn(
            "Kafka clients cannot reach what node {} leads. Give it as many addresses in kafka-listen as this node has.",
            name);
      }
      return Optional.empty();
    }
    return node;
  }

  /** A node that is cut off lists them all, or its clients would forget where else to ask. */
  static List<Topology.Node> listed(Topology topology, Client client) {
    return topology.nodes().values().stream()
        .filter(node -> (node.up() || !topology.hasQuorum()) && client.addressOf(node).isPresent())
        .toList();
  }

  /**
   * Any node passes a change on to the controller, so this one will do if there is none to name.
   */
  static int controllerOf(Topology topology, Client client) {
    return topology
        .controller()
        .flatMap(name -> reachable(name, topology, client))
        .map(Topology.Node::number)
        .orElse(topology.numberOf(topology.self()));
  }

  private static MetadataResponseData addNodes(
      MetadataResponseData response, Topology topology, Client client) {
    var addresses = new HashSet<HostAndPort>();
    for (Topology.Node node : listed(topology, client)) {
      HostAndPort address = client.addressOf(node).orElseThrow();
      if (!addresses.add(address) && WARNINGS.tryTake()) {
        LOG.warn(
            "Several nodes advertise {}, so Kafka clients cannot reach them all. Give each its own address in kafka-advertise.",
            address);
      }
      response
          .brokers()
          .add(
              new MetadataResponseBroker()
                  .setNodeId(node.number())
                  .setHost(address.getHost())
                  .setPort(address.getPort())
                  .setRack(Strings.emptyToNull(node.rack())));
    }
    return response
        .setClusterId(topology.clusterId())
        .setControllerId(controllerOf(topology, client));
  }

  CompletableFuture<FindCoordinatorResponseData> findCoordinator(
      Call<FindCoordinatorRequestData> call) {
    if (call.version() >= 4) {
      return Futures.all(
              call.request().coordinatorKeys().stream().map(key -> find(call, key)).toList())
          .thenApply(new FindCoordinatorResponseData()::setCoordinators);
    }
    return find(call, call.request().key())
        .thenApply(
            found ->
                new FindCoordinatorResponseData()
                    .setErrorCode(found.errorCode())
                    .setErrorMessage(found.errorMessage())
                    .setNodeId(found.nodeId())
                    .setHost(found.host())
                    .setPort(found.port()));
  }

  private CompletableFuture<Coordinator> find(Call<FindCoordinatorRequestData> call, String key) {
    byte type = call.request().keyType();
    boolean ofGroup = type == FindCoordinatorRequest.CoordinatorType.GROUP.id();
    var answer = new Coordinator().setKey(key).setNodeId(-1).setPort(-1).setErrorMessage(null);
    if (!ofGroup && type != FindCoordinatorRequest.CoordinatorType.TRANSACTION.id()) {
      return completedFuture(
          answer
              .setErrorCode(Errors.INVALID_REQUEST.code())
              .setErrorMessage("Only groups and transactions have coordinators."));
    }
    return broker
        .topology()
        .coordinatorOf(
            call.session(), ofGroup ? RESOURCE_KIND_GROUP : RESOURCE_KIND_TRANSACTIONAL_ID, key)
        .thenApply(
            name -> {
              Topology.Node node =
                  reachable(name, broker.topology().nodes(), call.client())
                      .orElseThrow(Errors.COORDINATOR_NOT_AVAILABLE::exception);
              HostAndPort address = call.client().addressOf(node).orElseThrow();
              return answer
                  .setNodeId(node.number())
                  .setHost(address.getHost())
                  .setPort(address.getPort());
            })
        .exceptionally(
            failure -> {
              Errors error = KafkaErrors.of(failure, ofGroup ? Scope.GROUP : Scope.TRANSACTION);
              return answer
                  .setErrorCode(
                      (error == Errors.NOT_COORDINATOR ? Errors.COORDINATOR_NOT_AVAILABLE : error)
                          .code())
                  .setErrorMessage(KafkaErrors.messageOf(failure));
            });
  }
}
