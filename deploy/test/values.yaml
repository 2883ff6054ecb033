image:
  repository: localhost/lockstep
  tag: "1"
  pullPolicy: Never
# Four pods must fit on two cores.
cpu: 100m
# A run is too short to repay the optimising compiler.
javaOptions: -XX:TieredStopAtLevel=1
