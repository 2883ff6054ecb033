image:
  repository: localhost/lockstep
  tag: "1"
  pullPolicy: Never
# Four pods must fit on two cores.
cpu: 100m
