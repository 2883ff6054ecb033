# Three nodes on one machine, at the addresses that `lockstep dev` uses. Build the image first, as the
# top of the Dockerfile shows.
name: lockstep

x-node: &node
  image: ${LOCKSTEP_IMAGE:-lockstep:0.2.0}
  # A node has one address for clients and for nodes that forward to it. In a shared network,
  # 127.0.0.1 is right both there and on the host.
  network_mode: service:network
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  # The compressors load their native libraries from here.
  tmpfs: ["/tmp:exec,mode=1777"]
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  mem_limit: 1280m
  healthcheck:
    # The image has no HTTP client.
    test:
      - CMD
      - bash
      - -c
      - >-
        exec 3<>/dev/tcp/127.0.0.1/$${LOCKSTEP_HTTP##*:} &&
        printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && head -n 1 <&3 | grep -q ' 200 '
    interval: 5s
    start_period: 2m

x-settings: &settings
  LOCKSTEP_SEEDS: 127.0.0.1:9411,127.0.0.1:9412,127.0.0.1:9413
  LOCKSTEP_JAVA_OPTS: -Xmx512m -XX:MaxDirectMemorySize=256m
  LOCKSTEP_MEMORY_BUDGET: 64MiB
  LOCKSTEP_KAFKA_AUTO_CREATE_TOPICS: "true"
  # The ports are published on the host's loopback only.
  LOCKSTEP_INSECURE: "true"

services:
  # Holds the network, so that any node can stop without taking it from the others.
  network:
    image: ${LOCKSTEP_IMAGE:-lockstep:0.2.0}
    entrypoint: [sleep, infinity]
    stop_signal: SIGKILL
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    # Kafka's clients start from 127.0.0.1:9092 on the host, and from lockstep:19092 in a container.
    networks:
      default:
        aliases: [lockstep]
    ports:
      - 127.0.0.1:9092-9094:9092-9094
      - 127.0.0.1:9401-9403:9401-9403
      - 127.0.0.1:9421-9423:9421-9423

  n1:
    <<: *node
    volumes: ["n1:/var/lib/lockstep"]
    environment:
      <<: *settings
      LOCKSTEP_ID: n1
      LOCKSTEP_LISTEN: 0.0.0.0:9401
      LOCKSTEP_ADVERTISE: 127.0.0.1:9401
      LOCKSTEP_KAFKA_LISTEN: 0.0.0.0:9092,0.0.0.0:19092
      LOCKSTEP_KAFKA_ADVERTISE: 127.0.0.1:9092,lockstep:19092
      LOCKSTEP_PEER_LISTEN: 127.0.0.1:9411
      LOCKSTEP_HTTP: 0.0.0.0:9421

  n2:
    <<: *node
    volumes: ["n2:/var/lib/lockstep"]
    environment:
      <<: *settings
      LOCKSTEP_ID: n2
      LOCKSTEP_LISTEN: 0.0.0.0:9402
      LOCKSTEP_ADVERTISE: 127.0.0.1:9402
      LOCKSTEP_KAFKA_LISTEN: 0.0.0.0:9093,0.0.0.0:19093
      LOCKSTEP_KAFKA_ADVERTISE: 127.0.0.1:9093,lockstep:19093
      LOCKSTEP_PEER_LISTEN: 127.0.0.1:9412
      LOCKSTEP_HTTP: 0.0.0.0:9422

  n3:
    <<: *node
    volumes: ["n3:/var/lib/lockstep"]
    environment:
      <<: *settings
      LOCKSTEP_ID: n3
      LOCKSTEP_LISTEN: 0.0.0.0:9403
      LOCKSTEP_ADVERTISE: 127.0.0.1:9403
      LOCKSTEP_KAFKA_LISTEN: 0.0.0.0:9094,0.0.0.0:19094
      LOCKSTEP_KAFKA_ADVERTISE: 127.0.0.1:9094,lockstep:19094
      LOCKSTEP_PEER_LISTEN: 127.0.0.1:9413
      LOCKSTEP_HTTP: 0.0.0.0:9423

volumes:
  n1:
  n2:
  n3:
