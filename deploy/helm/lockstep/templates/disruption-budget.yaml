apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "lockstep.name" . }}
  labels:
    {{- include "lockstep.labels" . | nindent 4 }}
spec:
  # However many pods there are, any two may be the quorum of some partition.
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "lockstep.selector" . | nindent 6 }}
