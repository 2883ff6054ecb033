package dev.lockstep.server.listener.kafka.api;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Strings;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.server.runtime.concurrent.Futures;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.ApiVersionsRequest;
import org.apache.kafka.common.requests.ProduceRequest;
import org.apache.kafka.common.requests.RequestHeader;

/** The requests that are served, in which versions, and by what. Nothing else is advertised. */
public final class ApiTable {
  /** It may fail with an {@link ApiException}, which then answers every part of the request. */
  interface Handler<Q> {
    CompletableFuture<? extends ApiMessage> answer(Call<Q> call);
  }

  private record Entry(Scope scope, Handler<?> handler) {}

  private final Broker broker;
  private final Relay.Factory relays;
  private final Map<ApiKeys, Entry> entries = new EnumMap<>(ApiKeys.class);
  private final ApiVersions versions;

  public ApiTable(Broker broker, Relay.Factory relays, boolean autoCreateTopics) {
    this.broker = broker;
    this.relays = relays;
    var metadata = new MetadataRequests(broker, autoCreateTopics);
    add(ApiKeys.METADATA, Scope.PARTITION, metadata::metadata);
    add(ApiKeys.FIND_COORDINATOR, Scope.GROUP, metadata::findCoordinator);
    add(ApiKeys.PRODUCE, Scope.PRODUCE, new ProduceRequests(broker)::produce);
    add(ApiKeys.FETCH, Scope.PARTITION, new FetchRequests(broker)::fetch);

    var positions = new ListOffsetsRequests(broker);
    add(ApiKeys.LIST_OFFSETS, Scope.PARTITION, positions::listOffsets);
    add(ApiKeys.OFFSET_FOR_LEADER_EPOCH, Scope.PARTITION, positions::offsetForLeaderEpoch);

    var classic = new ClassicGroupRequests(broker.classicGroups());
    add(ApiKeys.JOIN_GROUP, Scope.GROUP, classic::join);
    add(ApiKeys.SYNC_GROUP, Scope.GROUP, classic::sync);
    add(ApiKeys.HEARTBEAT, Scope.GROUP, classic::heartbeat);
    add(ApiKeys.LEAVE_GROUP, Scope.GROUP, classic::leave);
    add(
        ApiKeys.CONSUMER_GROUP_HEARTBEAT,
        Scope.GROUP,
        new ConsumerGroupRequests(broker.consumerGroups())::heartbeat);

    var commits = new OffsetCommitRequests(broker);
    add(ApiKeys.OFFSET_COMMIT, Scope.GROUP, commits::commit);
    add(ApiKeys.TXN_OFFSET_COMMIT, Scope.GROUP, commits::commitInTransaction);
    add(ApiKeys.OFFSET_FETCH, Scope.GROUP, new OffsetFetchRequests(broker)::fetch);

    var transactions = new TransactionRequests(broker);
    add(ApiKeys.INIT_PRODUCER_ID, Scope.TRANSACTION, transactions::initProducerId);
    add(ApiKeys.ADD_PARTITIONS_TO_TXN, Scope.TRANSACTION, transactions::addPartitions);
    add(ApiKeys.ADD_OFFSETS_TO_TXN, Scope.TRANSACTION, transactions::addOffsets);
    add(ApiKeys.END_TXN, Scope.TRANSACTION, transactions::end);

    addAdministration(autoCreateTopics);
    versions = new ApiVersions(entries.keySet());
  }

  private void addAdministration(boolean autoCreateTopics) {
    var topics = new TopicRequests(broker);
    add(ApiKeys.CREATE_TOPICS, Scope.TOPIC, topics::create);
    add(ApiKeys.DELETE_TOPICS, Scope.TOPIC, topics::delete);
    add(ApiKeys.CREATE_PARTITIONS, Scope.TOPIC, topics::addPartitions);
    add(ApiKeys.DELETE_RECORDS, Scope.PARTITION, new DeleteRecordsRequests(broker)::deleteRecords);

    var configs = new AlterConfigsRequests(broker);
    add(
        ApiKeys.DESCRIBE_CONFIGS,
        Scope.TOPIC,
        new DescribeConfigsRequests(broker, autoCreateTopics)::describe);
    add(ApiKeys.INCREMENTAL_ALTER_CONFIGS, Scope.TOPIC, configs::alter);
    add(ApiKeys.ALTER_CONFIGS, Scope.TOPIC, configs::replace);

    var groups = new GroupAdminRequests(broker);
    add(ApiKeys.LIST_GROUPS, Scope.LISTING, groups::list);
    add(ApiKeys.DESCRIBE_GROUPS, Scope.GROUP, groups::describeClassic);
    add(ApiKeys.CONSUMER_GROUP_DESCRIBE, Scope.GROUP, groups::describeConsumer);
    add(ApiKeys.DELETE_GROUPS, Scope.GROUP, groups::delete);
    add(ApiKeys.OFFSET_DELETE, Scope.GROUP, groups::deleteOffsets);

    var cluster = new ClusterRequests(broker);
    add(ApiKeys.DESCRIBE_CLUSTER, Scope.CLUSTER, cluster::describe);
    add(ApiKeys.DESCRIBE_LOG_DIRS, Scope.CLUSTER, cluster::describeLogDirs);
    add(ApiKeys.ELECT_LEADERS, Scope.CLUSTER, new ElectLeadersRequests(broker)::elect);

    var moves = new ReassignmentRequests(broker);
    add(ApiKeys.ALTER_PARTITION_REASSIGNMENTS, Scope.CLUSTER, moves::alter);
    add(ApiKeys.LIST_PARTITION_REASSIGNMENTS, Scope.CLUSTER, moves::list);

    var transactions = new TransactionAdminRequests(broker);
    add(ApiKeys.LIST_TRANSACTIONS, Scope.LISTING, transactions::list);
    add(ApiKeys.DESCRIBE_TRANSACTIONS, Scope.TRANSACTION, transactions::describe);
    add(ApiKeys.DESCRIBE_PRODUCERS, Scope.PARTITION, transactions::describeProducers);

    var acls = new AclRequests(broker.access());
    add(ApiKeys.DESCRIBE_ACLS, Scope.CLUSTER, acls::describe);
    add(ApiKeys.CREATE_ACLS, Scope.CLUSTER, acls::create);
    add(ApiKeys.DELETE_ACLS, Scope.CLUSTER, acls::delete);
    var quotas = new QuotaRequests(broker.access());
    add(ApiKeys.DESCRIBE_CLIENT_QUOTAS, Scope.CLUSTER, quotas::describe);
    add(ApiKeys.ALTER_CLIENT_QUOTAS, Scope.CLUSTER, quotas::alter);
    add(ApiKeys.DESCRIBE_USER_SCRAM_CREDENTIALS, Scope.CLUSTER, quotas::describeScram);
  }

  private <Q> void add(ApiKeys key, Scope scope, Handler<Q> handler) {
    entries.put(key, new Entry(scope, handler));
  }

  public boolean serves(ApiKeys key, short version) {
    return versions.serves(key, version);
  }

  public ApiMessage unsupportedVersion() {
    return versions.unsupported();
  }

  /** Empty if the client wants no answer. */
  @SuppressWarnings("unchecked") // The key has chosen both the request's class and its handler.
  public CompletableFuture<Optional<ApiMessage>> answer(
      RequestHeader header, AbstractRequest request, Client client, RequestMemory charges) {
    if (request instanceof ApiVersionsRequest asked) {
      return completedFuture(Optional.of(versions.answer(asked, broker.topology()::nodes)));
    }
    Entry entry = Objects.requireNonNull(entries.get(header.apiKey()));
    var call =
        new Call<>(
            request.data(),
            header.apiVersion(),
            Strings.nullToEmpty(header.clientId()),
            client,
            client.session().forCall(header.apiKey().name),
            charges,
            relays);
    boolean silent = request instanceof ProduceRequest produce && produce.acks() == 0;
    return Futures.attempt(
            () ->
                ((Handler<ApiMessage>) entry.handler())
                    .answer(call)
                    .thenApply(ApiMessage.class::cast))
        .exceptionally(failure -> refusalOf(request, entry.scope(), Futures.cause(failure)))
        .thenApply(response -> silent ? Optional.empty() : Optional.of(response));
  }

  private static ApiMessage refusalOf(AbstractRequest request, Scope scope, Throwable failure) {
    if (failure instanceof ProtocolViolation violation) {
      throw violation;
    }
    AbstractResponse response = request.getErrorResponse(KafkaErrors.exceptionOf(failure, scope));
    if (response == null) {
      throw new ProtocolViolation("A write with acks=0 has failed. " + failure.getMessage());
    }
    return response.data();
  }
}
