# Where the test runs its commands: a pod that nothing disturbs, which knows only the client service.
apiVersion: v1
kind: Pod
metadata:
  name: client
spec:
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  containers:
    - name: client
      image: localhost/lockstep:1
      imagePullPolicy: Never
      command: [sleep, infinity]
      # Without a request, it would get almost no CPU while a node starts.
      resources:
        requests:
          cpu: 200m
      env:
        - name: LOCKSTEP_SERVERS
          value: lockstep:9401
        - name: LOCKSTEP_TLS_CA
          value: /credentials/ca.crt
        - name: LOCKSTEP_TOKEN_FILE
          value: /credentials/token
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
        secretName: operator
