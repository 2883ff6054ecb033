# Kafka's client inside Kubernetes.
apiVersion: v1
kind: Pod
metadata:
  name: kcat
spec:
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    seccompProfile:
      type: RuntimeDefault
  containers:
    - name: kcat
      image: localhost/kcat:1
      imagePullPolicy: Never
      command: [sleep, infinity]
      resources:
        requests:
          cpu: 50m
      volumeMounts:
        - name: credentials
          mountPath: /credentials
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
  volumes:
    - name: credentials
      secret:
        secretName: kcat
