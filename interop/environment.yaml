channels: [conda-forge]
dependencies:
  - jq
  - kafka-python=2.3.0
  - postgresql
  - python-confluent-kafka=2.14.0
