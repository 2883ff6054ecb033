apiVersion: v2
name: lockstep
description: A replicated, partitioned log that acknowledges a write once a majority has fsynced it
type: application
version: 0.2.0
appVersion: 0.2.0
# From here on, a StatefulSet makes a new claim for a pending pod whose claim was deleted.
kubeVersion: ">=1.28.0-0"
