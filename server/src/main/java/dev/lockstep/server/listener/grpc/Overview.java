package dev.lockstep.server.listener.grpc;

import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.DescribeTopicResponse;
import dev.lockstep.api.v1.ListGroupsResponse;
import java.util.List;

/** The cluster, its topics and its groups at one moment, as the admin calls would describe them. */
public record Overview(
    DescribeClusterResponse cluster,
    List<DescribeTopicResponse> topics,
    ListGroupsResponse groups) {}
