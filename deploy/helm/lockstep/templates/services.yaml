# Gives each pod a name that outlives its address.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "lockstep.name" . }}-nodes
  labels:
    {{- include "lockstep.labelsWith" (list . (dict "app.kubernetes.io/component" "nodes")) | nindent 4 }}
spec:
  clusterIP: None
  # Nodes must find each other in order to become ready.
  publishNotReadyAddresses: true
  selector:
    {{- include "lockstep.selector" . | nindent 4 }}
  ports:
    - name: grpc
      port: 9401
    - name: kafka
      port: 9092
    - name: peer
      port: 9411
    - name: http
      port: 9421
---
# Where clients start. They learn the pods' own names from whichever answers.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "lockstep.name" . }}
  labels:
    {{- include "lockstep.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "lockstep.selector" . | nindent 4 }}
  ports:
    - name: grpc
      port: 9401
    - name: kafka
      port: 9092
    - name: http
      port: 9421
